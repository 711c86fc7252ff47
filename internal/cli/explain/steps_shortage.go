package explain

import (
	"cmp"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

const annotationPrefix = "gce-actuator.dev/"

var quotaName = regexp.MustCompile(`Quota '([A-Z0-9_-]+)'`)

func (q *inquiry) shortageSteps(reason condition.Reason) []Step {
	var steps []Step
	quota := firstGroup(quotaName, q.Cause.Message)
	if reason == condition.ReasonQuotaExceeded {
		steps = append(steps, Step{Text: "Raise the quota " + cmp.Or(quota, "that is named above") + ", or delete something that uses it: " +
			"https://console.cloud.google.com/iam-admin/quotas?project=" + url.QueryEscape(cmp.Or(q.vm.Project, someProject))})
	}
	// Of quotas, only one for a single series' CPUs is escaped by another series.
	if reason == condition.ReasonStockout || strings.HasSuffix(quota, "_CPUS") {
		steps = append(steps, q.fallbackSteps()...)
	}
	if reason == condition.ReasonStockout {
		steps = append(steps, Step{Text: "A Machine never changes zone. For capacity from another zone, scale up a set there."})
	}
	if q.machine.Failed() {
		return append(steps, q.replace("This one has given up, so delete"))
	}
	return append(steps, Step{Text: "It is tried again about twice a minute, and goes on by itself as soon as Google allows."})
}

func (q *inquiry) fallbackSteps() []Step {
	next, ok := alternative(q.subject)
	if !ok {
		return []Step{{Text: "If another machine type in this zone would do, name it as a fallback."}}
	}
	all := append(slices.Clone(q.subject.Spec.Fallback), next)
	text := "Let it fall back to " + next.MachineType + ", which has as many vCPUs and about as much memory, at its own price."
	if next.ProvisioningModel == infrav1.Standard {
		text = "Let it fall back to a standard VM, which costs more than an interruptible one."
	}

	if q.Kind == fleet.KindGCEMachine {
		var patch struct {
			Spec struct {
				Fallback []infrav1.Fallback `json:"fallback"`
			} `json:"spec"`
		}
		patch.Spec.Fallback = all
		encoded, _ := json.Marshal(patch) // Strings always encode.
		return []Step{{text + " Later Machines take theirs from the GCEMachineTemplate.", []string{q.patch(q.Ref, string(encoded))}}}
	}

	var entries []string
	for _, fallback := range all {
		entries = append(entries, fallback.String())
	}
	key, value := annotationPrefix+"fallback", strings.Join(entries, ",")
	step := Step{Text: text}
	if !q.machine.Failed() {
		step.Commands = append(step.Commands, q.kubectl(q.Ref, "annotate", "--overwrite", key+"="+value))
	}
	if set := q.machine.Set; set.Kind == "MachineSet" {
		annotations, _ := json.Marshal(map[string]string{key: value}) // Strings always encode.
		step.Text += " The set's template passes that on to Machines made from now on."
		step.Commands = append(step.Commands, q.patch(set, `{"spec":{"template":{"metadata":{"annotations":`+string(annotations)+`}}}}`))
	}
	if len(step.Commands) == 0 {
		step.Text += " Add the annotation " + key + ": " + value + " to its manifest."
	}
	return []Step{step}
}

// siblings lists, for a series, the others that have its architecture, its kinds of disk and its sizes.
var siblings = map[string][]string{
	"n1": {"n2", "n2d"}, "e2": {"n2", "n2d"}, "n2": {"n2d"}, "n2d": {"n2"}, "n4": {"n4d"}, "n4d": {"n4"}, "c4": {"c4d"}, "c4d": {"c4"},
}

var commonType = regexp.MustCompile(`^([a-z0-9]+)(-(?:standard|highmem|highcpu)-(?:2|4|8|16|32))$`)

// alternative returns a fallback that the subject does not have yet and that its spec allows.
func alternative(subject *machines.Description) (infrav1.Fallback, bool) {
	spec := subject.Spec
	if spec == nil {
		return infrav1.Fallback{}, false
	}
	var candidates []infrav1.Fallback
	tiedToSeries := len(spec.GPUs) > 0 || spec.ConfidentialCompute != "" && spec.ConfidentialCompute != "Disabled" || !slices.Contains([]string{"", "any", "none"}, subject.Spec.Reservation)
	if parts := commonType.FindStringSubmatch(spec.MachineType); parts != nil && !tiedToSeries {
		for _, series := range siblings[parts[1]] {
			candidates = append(candidates, infrav1.Fallback{MachineType: series + parts[2]})
		}
	}
	if gcpprovider.Interruptible(spec) {
		candidates = append(candidates, infrav1.Fallback{ProvisioningModel: infrav1.Standard})
	}
	for _, candidate := range candidates {
		if !slices.Contains(subject.Spec.Fallback, candidate) && len(gcpprovider.Validate(gcpprovider.WithFallback(spec, candidate)).Errors()) == 0 {
			return candidate, true
		}
	}
	return infrav1.Fallback{}, false
}
