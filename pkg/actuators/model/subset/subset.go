// Package subset compares what a user asked for with what the cloud holds, ignoring whatever
// the server has added.
package subset

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Difference returns the JSON path of the first value in want that have lacks, or "".
// Google leaves zero values out of its replies, so a missing value equals false, 0, "" and [].
func Difference[T any](want, have T) string {
	return difference("", decoded(want), decoded(have))
}

// Holds reports whether have has all the values of want. Unlike Difference, it also serves a list or a single value.
func Holds[T any](want, have T) bool {
	return difference("value", decoded(want), decoded(have)) == ""
}

func decoded[T any](value T) any {
	data, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("%T is not a JSON type: %v", value, err))
	}
	var tree any
	_ = json.Unmarshal(data, &tree) // It was marshalled just now.
	return tree
}

func difference(path string, want, have any) string {
	switch want := want.(type) {
	case map[string]any:
		have, _ := have.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(want)) {
			if found := difference(path+"."+key, want[key], have[key]); found != "" {
				return found
			}
		}
	case []any:
		have, _ := have.([]any)
		if len(want) != len(have) {
			return path
		}
		for i := range want {
			if found := difference(fmt.Sprintf("%s[%d]", path, i), want[i], have[i]); found != "" {
				return found
			}
		}
	default:
		// Google's JSON spells a 64-bit number as a string.
		zero := want == nil || want == false || want == "" || want == "0" || want == 0.0
		if want != have && (have != nil || !zero) {
			return path
		}
	}
	return ""
}
