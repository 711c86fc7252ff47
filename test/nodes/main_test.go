//go:build nodes

package nodes

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/internal/sandbox/isolation"
	"github.com/gceactuator/gce-actuator/test/container/kubelet"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const release = kubelet.Release("nodes")

var realNodes *sandbox.RealNodes

func TestMain(m *testing.M) {
	var err error
	if realNodes, err = sandbox.PrepareRealNodes(context.Background(), os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL: real nodes:", err)
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func clusterctl(t *testing.T) string {
	return harness.Tool(t, "sigs.k8s.io/cluster-api/cmd/clusterctl")
}

var makeRelease = sync.OnceValue(release.Make)

// buildAll does what may need a network. Inside the namespaces, Go then finds everything built.
func buildAll(t *testing.T) {
	t.Helper()
	if realNodes.Space == nil {
		clusterctl(t)
		if err := makeRelease(); err != nil {
			t.Fatal(err)
		}
	}
}

// isolated runs body in a second run of this test, in namespaces of its own. It requires that the host is the same afterwards.
func isolated(t *testing.T, body func()) {
	if realNodes.Space != nil {
		body()
		return
	}
	harness.Binary(t, "machine-controller-manager") // The harness builds it, which may need a network the first time.
	defer requireSameHost(t, readHost(t))
	var ran bool
	err := isolation.Run(func(again *exec.Cmd) error {
		// The last of two flags counts. The test log is for go test's cache, and belongs to this run.
		again.Args = append(slices.DeleteFunc(again.Args, func(arg string) bool { return strings.HasPrefix(arg, "-test.testlogfile") }),
			"-test.v=true", "-test.count=1", "-test.run=^"+strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^")+"$")
		var output strings.Builder
		again.Stdout = io.MultiWriter(t.Output(), &output)
		again.Stderr = again.Stdout
		err := again.Run()
		ran = strings.Contains(output.String(), "--- PASS: "+t.Name()+" ")
		return err
	})
	if err != nil || !ran {
		t.Errorf("the isolated run did not pass: %v", err)
	}
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
