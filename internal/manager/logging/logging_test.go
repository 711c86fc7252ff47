package logging

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"k8s.io/klog/v2"
)

type neverFormatted struct{ t *testing.T }

func (c neverFormatted) String() string {
	c.t.Error("a dropped line was formatted")
	return ""
}

func TestOnlyRoutineLinesAreDropped(t *testing.T) {
	defer klog.CaptureState().Restore()
	var out strings.Builder
	Quiet(&out)
	klog.Infof("%v: created instance, requeuing", neverFormatted{t})
	klog.Infof("Reconciling %s", neverFormatted{t})
	klog.Warningf("Reconciling %s: short-circuiting", "check")
	klog.Infof("%v: machine deletion successful", "one")
	klog.NewKlogr().Info("Structured", "machine", "two")
	klog.NewKlogr().V(1).Info("Too detailed")
	klog.ErrorS(errors.New("broken"), "Failed")

	lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	want := []string{
		"W] Reconciling check: short-circuiting", "I] one: machine deletion successful",
		`I] "Structured" machine="two"`, `E] "Failed" err="broken"`,
	}
	if len(lines) != len(want) {
		t.Fatalf("got:\n%s", &out)
	}
	for i, line := range lines {
		if line[0] != want[i][0] || !strings.HasSuffix(line, want[i][1:]) || !strings.Contains(line, " logging_test.go:") {
			t.Errorf("got %q, want %q from this file", line, want[i])
		}
	}
}

// A new version of the library may reword its lines.
func TestTheLibraryStillHasEachFormat(t *testing.T) {
	const library = "github.com/openshift/machine-api-operator/pkg/controller/machine"
	folder, err := exec.Command("go", "list", "-f", "{{.Dir}}", library).Output()
	if err != nil {
		t.Fatal(err)
	}
	files, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(folder)), "..", "*", "*.go"))
	var source strings.Builder
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		source.Write(content)
	}
	for _, start := range routineFormats {
		if !strings.Contains(source.String(), "f("+strings.TrimSuffix(strconv.Quote(start), `"`)) {
			t.Errorf("nothing logs %q", start)
		}
	}
}
