package explain

import (
	"regexp"
	"strings"
	"unicode"
)

const masked = "[masked]"

// Boot messages are full of colours, which would only clutter the text once they are escaped.
var controlSequence = regexp.MustCompile("\x1b\\[[0-?]*[ -/]*[@-~]")

// lastLines returns the end of a console, without colours or secrets. If the text was cut from a longer one, its first
// line is dropped, since the part that would show it to be a secret may be missing.
func lastLines(console string, cut bool, count int) []string {
	console = strings.NewReplacer("\t", "    ", "\r\n", "\n", "\r", "\n").Replace(controlSequence.ReplaceAllString(console, ""))
	if cut {
		_, console, _ = strings.Cut(console, "\n")
	}
	lines := strings.FieldsFunc(maskSecrets(console), func(r rune) bool { return r == '\n' })
	return lines[max(len(lines)-count, 0):]
}

// Parts of the patterns below. A value may be quoted, and the quotes escaped, as in JSON within a log line.
const (
	passwordName = `(?:password|passwd|passphrase|_pass|_pwd)s?`
	secretName   = `(?:token|secret|credential|key|key-data|auth|signature)s?`
	assignment   = `\\*["']? *[:=] *`
	value        = `(?:\\*"[^"\n]*"?|'[^'\n]*'?|\S+)`
)

// In each pattern, the first group stays and the rest of the match is masked.
var secretPatterns = compileAll(
	`(?s)(-----BEGIN [A-Z0-9 ]+-----).*?-----END [A-Z0-9 ]+-----`,
	`()[A-Za-z0-9+/=]+(?:\\n|\n[^\n]*?| *)-----END [A-Z0-9 ]+-----`, // The short last line of a block whose start is missing.
	`(?i)(`+passwordName+assignment+`)(?:\\*"[^\n]*"|[^\n]+)`,
	`(?i)(\B--?[\w-]*(?:`+passwordName+`|`+secretName+`)['",]*[= ]+)`+value,
	`(?i)(authorization`+assignment+`|\bbearer +)[^\n]+`,
	`(://[^\s/:@]*:)[^\s/]+@`,
	`(\bcurl\b[^\n]* (?:-u|--user) *)`+value,
	`(?i)(\bConvertTo-SecureString +|\bnet user +\S+ +|\bsshpass +-p *)[^\n]+`,
	`(\b(?:echo|printf) +(?:-\w+ +)?['"]?[a-z_][\w-]*:)\S[^\n]*`,  // A script's trace of its input to chpasswd.
	`('random' passwords\n+)(?:[^\n]*\b[a-z_][\w-]*:\S+\n+)+`,     // cloud-init lists the passwords that it makes up.
	`(Unhandled [^\n]* userdata: )[^\n]+`,                         // cloud-init quotes user data that it cannot read.
	`(\bdata:[\w/+;=.-]*,)[^\s"]+`,                                // Ignition's files.
	`()\$(?:[156y]|2[aby])\$\S+`,                                  // A password's hash.
	`()[a-z0-9]{6}\.[a-z0-9]{16}\b`,                               // A kubeadm token.
	`()\beyJ[\w-]{8,}(?:\.[\w-]*)*`,                               // A JWT, or JSON in base64.
	`()\b(?:ya29\.|AIza|GOCSPX-|1//0|sha256~|K10[0-9a-f]{20})\S+`, // Google's tokens and keys, OpenShift's, and k3s's.
)

var (
	namedSecret = regexp.MustCompile(`(?i)(` + secretName + assignment + `)` + value + `( [a-z])?`)
	prose       = regexp.MustCompile(`^[A-Za-z]+: [A-Za-z][a-z]{0,15} [a-z]$`)
	longWord    = regexp.MustCompile(`(?:sha256[:=])?[\w+/-]{24,}=*`)
	longHex     = regexp.MustCompile(`[0-9a-fA-F]{32,}`)
)

func compileAll(patterns ...string) (compiled []*regexp.Regexp) {
	for _, pattern := range patterns {
		compiled = append(compiled, regexp.MustCompile(pattern))
	}
	return compiled
}

// maskSecrets hides what is named as a secret, has the form of a known one, or looks random. In doubt, it hides.
func maskSecrets(text string) string {
	for _, pattern := range secretPatterns {
		text = pattern.ReplaceAllStringFunc(text, func(match string) string {
			// The next line must not be joined to this one.
			return pattern.FindStringSubmatch(match)[1] + masked + match[len(strings.TrimRight(match, "\n")):]
		})
	}
	text = namedSecret.ReplaceAllStringFunc(text, func(match string) string {
		if prose.MatchString(match) { // As in "cannot get token: connection refused".
			return match
		}
		return namedSecret.ReplaceAllString(match, "${1}"+masked+"${2}")
	})
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		switch {
		case strings.HasPrefix(word, "sha256:"): // An image's digest, or the hash of a public key.
			return word
		case looksLikeBase64(word):
			return masked
		}
		return longHex.ReplaceAllLiteralString(word, masked)
	})
}

// looksLikeBase64 tells encoded data, in which about two letters in five are capitals, from paths and names.
func looksLikeBase64(word string) bool {
	capitals := 0
	for _, r := range word {
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	return capitals*6 >= len(word) && strings.ContainsFunc(word, unicode.IsLower) &&
		(len(word) >= 60 || strings.ContainsAny(word, "0123456789+"))
}
