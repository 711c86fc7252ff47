package condition

import (
	"fmt"
	"strings"
)

// BriefList joins the first five items for a message, and counts the rest.
func BriefList(items []string) string {
	const most = 5
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
