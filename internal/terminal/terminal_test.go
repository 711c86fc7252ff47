package terminal

import (
	"os/exec"
	"strings"
	"testing"
)

func TestCommandKeepsEachWordWhole(t *testing.T) {
	words := []string{"plain", "", "two words", "it's", `"$HOME" $(echo) *`, "a;b|c&d", "~", "#", `back\slash`}
	output, err := exec.Command("sh", "-c", Command(append([]string{"printf", `%s\n`}, words...)...)).Output()
	if want := strings.Join(words, "\n") + "\n"; err != nil || string(output) != want {
		t.Errorf("got %q and %v, want %q", output, err, want)
	}
}

func TestColourLeavesColumnsInLine(t *testing.T) {
	for colour, want := range map[bool]string{
		false: "A     B\n\\x1b  z\né     -\n",
		true:  "\x1b[1mA\x1b[0m     \x1b[1mB\x1b[0m\n\x1b[31m\\x1b\x1b[0m  z\né     -\n",
	} {
		var out strings.Builder
		screen := New(&out)
		screen.colour = colour
		screen.Table([]string{"A", "B"}, [][]Cell{{{"\x1b", Red}, {Text: "z"}}, Text("é", "")})
		if err := screen.Flush(); err != nil || out.String() != want {
			t.Errorf("got %q and %v, want %q", out.String(), err, want)
		}
	}
}
