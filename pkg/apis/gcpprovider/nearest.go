package gcpprovider

import "strings"

// nearest returns the known word with the fewest edits from word, ignoring case.
func nearest(word string, known []string) string {
	const longest = 64 // bounds the work; no known word comes close
	word = strings.ToLower(word[:min(len(word), longest)])
	best, bestDistance := "", 0
	for _, candidate := range known {
		distance := editDistance(word, strings.ToLower(candidate))
		if best == "" || distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
