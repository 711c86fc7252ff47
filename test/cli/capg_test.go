package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/test/harness"
)

func TestConvertReadsCAPGsFiles(t *testing.T) {
	file := filepath.Join(harness.Root(), "internal", "cli", "convert", "capg", "testdata", "files.yaml")
	converted := runOffline(t, "", "convert", "-f", file)
	if converted.status != 0 || strings.Contains(converted.stdout, "vpc:") || !strings.Contains(converted.stderr, "--adopt-network") {
		t.Fatalf("%+v", converted)
	}
	planned := runOffline(t, converted.stdout, "plan", "-f", "-")
	for _, want := range []string{"shop-control-plane", "global/networks/shop-net"} {
		if planned.status != 0 || !strings.Contains(planned.stdout, want) {
			t.Errorf("the plan lacks %s: %+v", want, planned)
		}
	}
	if adopting := runOffline(t, "", "convert", "--adopt-network", "-f", file); !strings.Contains(adopting.stdout, "vpc:") {
		t.Errorf("%+v", adopting)
	}
	if back := runOffline(t, converted.stdout, "convert", "--back-to", file, "-f", "-"); back.status != 0 ||
		strings.Contains(back.stdout, "GCE") || strings.Count(back.stdout, "kind: GCP") != 4 {
		t.Errorf("%+v", back)
	}

	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for name, o := range map[string]outcome{
		"a broken document": runOffline(t, string(text)+"---\nkind: [\n", "convert", "-f", "-"),
		"another cluster":   runOffline(t, "", "convert", "--cluster", "typo", "-f", file),
		"no saved file":     runOffline(t, converted.stdout, "convert", "--back-to", "missing.yaml", "-f", "-"),
	} {
		if o.status == 0 || o.stdout != "" || o.stderr == "" {
			t.Errorf("%s: %+v", name, o)
		}
	}
}
