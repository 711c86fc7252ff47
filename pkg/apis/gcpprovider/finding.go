package gcpprovider

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Finding is one fault in a manifest.
type Finding struct {
	// Path names the field relative to the spec, like disks[0].sizeGb or
	// labels[team]. A path that starts with "metadata." is relative to the
	// object that holds the spec instead. It is empty for the spec as a whole.
	Path string
	// Message says what is wrong and how to mend it. It never holds a metadata
	// value, and text from the manifest is quoted, so it is safe to print.
	Message string
	// Warning is true if a VM can be requested nonetheless.
	Warning bool
}

// String returns "path: message".
func (f Finding) String() string {
	if f.Path == "" {
		return f.Message
	}
	return f.Path + ": " + f.Message
}

// Findings is a list of faults, in a stable order.
type Findings []Finding

// Errors returns the findings that forbid building a VM.
func (fs Findings) Errors() Findings { return fs.only(false) }

// Warnings returns the findings that do not.
func (fs Findings) Warnings() Findings { return fs.only(true) }

func (fs Findings) only(warnings bool) Findings {
	var kept Findings
	for _, f := range fs {
		if f.Warning == warnings {
			kept = append(kept, f)
		}
	}
	return kept
}

// maxJoined keeps a joined list within the size of a condition's message.
const maxJoined = 8 << 10

// String joins the findings with semicolons. Past 8 KiB it counts the rest.
func (fs Findings) String() string {
	var joined strings.Builder
	for i, f := range fs {
		if i > 0 {
			joined.WriteString("; ")
		}
		if joined.Len() > maxJoined {
			fmt.Fprintf(&joined, "and %d more", len(fs)-i)
			break
		}
		joined.WriteString(f.String())
	}
	return joined.String()
}

func (fs *Findings) errorf(path, format string, args ...any) {
	*fs = append(*fs, Finding{Path: path, Message: fmt.Sprintf(format, args...)})
}

func (fs *Findings) warnf(path, format string, args ...any) {
	*fs = append(*fs, Finding{Path: path, Message: fmt.Sprintf(format, args...), Warning: true})
}

var (
	plainField = regexp.MustCompile(`^[-\w]{1,100}$`)
	plainKey   = regexp.MustCompile(`^[-\w./]{1,100}$`)
)

func fieldPath(parent, name string) string {
	switch {
	case !plainField.MatchString(name):
		return parent + "[" + quote(name) + "]"
	case parent == "":
		return name
	}
	return parent + "." + name
}

func keyPath(parent, key string) string {
	if !plainKey.MatchString(key) {
		key = quote(key)
	}
	return parent + "[" + key + "]"
}

func indexPath(parent string, index int) string {
	return parent + "[" + strconv.Itoa(index) + "]"
}

// quote makes text from a manifest short and safe for terminals and logs.
func quote[S ~string](text S) string {
	const limit = 160
	if len(text) > limit {
		return strconv.Quote(strings.ToValidUTF8(string(text[:limit]), "") + "...")
	}
	return strconv.Quote(string(text))
}
