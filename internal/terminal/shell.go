package terminal

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[-A-Za-z0-9_@%+=:,./]+$`)

// Command joins words into a POSIX shell command, and quotes each one that the shell would split or expand.
func Command(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = Printable(word)
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(quoted[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
