package v1alpha1

import (
	"regexp"
	"strconv"
	"time"
)

// Duration is a length of time as gcloud spells it, such as 90s, 1h30m or 7d.
// +kubebuilder:validation:Pattern=`^([0-9]{1,4}d)?([0-9]{1,5}h)?([0-9]{1,7}m)?([0-9]{1,9}s)?$`
type Duration string

var durationPattern = regexp.MustCompile(`^(?:(\d{1,4})d)?(?:(\d{1,5})h)?(?:(\d{1,7})m)?(?:(\d{1,9})s)?$`)

// Valid reports whether d is well formed or unset.
func (d Duration) Valid() bool { return durationPattern.MatchString(string(d)) }

// Value returns 0 if d is unset or malformed.
func (d Duration) Value() (total time.Duration) {
	if parts := durationPattern.FindStringSubmatch(string(d)); parts != nil {
		for i, unit := range []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second} {
			count, _ := strconv.Atoi(parts[i+1]) // A unit that is left out counts as 0.
			total += time.Duration(count) * unit
		}
	}
	return total
}
