package surface

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/gceactuator/gce-actuator/internal/manager/metrics"
	"github.com/gceactuator/gce-actuator/test/harness"
)

var ourKey = regexp.MustCompile(`^(([a-z]+\.)?gce-actuator\.dev/|cnrm\.cloud\.google\.com/|gce-actuator-)[a-z-]+$`)

// keys returns the annotations, labels and finalizers that we read or write.
func keys(t *testing.T) (found []textConstant) {
	for _, c := range textConstants(t, "pkg/") {
		if c.pkg == "pkg/apis/gcpprovider" && strings.HasPrefix(c.name, "option") {
			c.value = "gce-actuator.dev/" + c.value
		}
		if ourKey.MatchString(c.value) {
			found = append(found, c)
		}
	}
	slices.SortFunc(found, func(a, b textConstant) int {
		return cmp.Or(strings.Compare(a.value, b.value), strings.Compare(b.comment, a.comment))
	})
	return slices.CompactFunc(found, func(a, b textConstant) bool { return a.value == b.value })
}

func reasons(t *testing.T) []textConstant {
	return slices.DeleteFunc(textConstants(t, "pkg/", "internal/fleet"), func(c textConstant) bool {
		return !strings.HasPrefix(strings.ToLower(c.name), "reason") && !strings.HasSuffix(c.name, "Reason")
	})
}

func namedConstants(t *testing.T) (lines []string) {
	for _, key := range keys(t) {
		lines = append(lines, "key "+key.value)
	}
	for _, reason := range reasons(t) {
		lines = append(lines, "reason "+reason.value)
	}
	return lines
}

func annotationsPage(t *testing.T) string {
	page := "# Annotations, labels and finalizers\n\n" +
		"Options go on a Machine or a MachineSet's template, because OpenShift deletes unknown fields from `providerSpec`. " +
		"On a GCEMachine they are [fields](crds.md#gcemachine). Keys without a slash are labels of cloud resources.\n\n" + header("Key", "Meaning")
	for _, key := range keys(t) {
		meaning, named := strings.CutPrefix(key.comment, key.name+" ")
		if !named {
			t.Errorf("%s.%s needs a comment that starts with its name", key.pkg, key.name)
		}
		page += row(code(key.value), meaning)
	}
	return page
}

// A reason's entry is a table row that starts with it and has more to say.
func TestEveryReasonIsExplained(t *testing.T) {
	var manual []byte
	err := filepath.WalkDir(filepath.Join(harness.Root(), "docs"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		page, err := os.ReadFile(path)
		manual = append(manual, page...)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	all := reasons(t)
	if len(all) < 30 {
		t.Fatalf("only %d reasons were found", len(all))
	}
	for _, reason := range all {
		if !regexp.MustCompile("(?m)^\\|([^|\n]*\\|)?[^|\n]*`" + reason.value + "`[^|\n]*\\|.*\\w").Match(manual) {
			t.Errorf("no table under docs/ explains %s (%s.%s)", reason.value, reason.pkg, reason.name)
		}
	}
}

// describer notes the metrics that are registered with it.
type describer struct {
	prometheus.Registerer
	descriptions chan *prometheus.Desc
}

func (d describer) MustRegister(collectors ...prometheus.Collector) {
	for _, collector := range collectors {
		collector.Describe(d.descriptions)
	}
}

var describedMetric = regexp.MustCompile(`fqName: "(\w+)".*variableLabels: \{(.*)\}\}`)

func metricLines(t *testing.T) (lines []string) {
	registry := describer{descriptions: make(chan *prometheus.Desc, 1000)}
	metrics.NewActivity(registry)
	registry.MustRegister(metrics.NewObjectCounts(nil))
	close(registry.descriptions)
	for description := range registry.descriptions {
		match := describedMetric.FindStringSubmatch(description.String())
		if match == nil {
			t.Fatalf("cannot read %s", description)
		}
		lines = append(lines, "metric "+match[1])
		for label := range strings.FieldsFuncSeq(match[2], func(r rune) bool { return r == ',' }) {
			lines = append(lines, "metric "+match[1]+" "+label)
		}
	}
	return lines
}
