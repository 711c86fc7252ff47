package pool

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/drift"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// Standing says how a machine compares with its set's template.
type Standing struct {
	// Replace lists the fields that only a new machine can get. InPlace lists those that an edit of the machine brings up to date.
	Replace, InPlace []string
	// Fallback is the alternative that the machine runs on, if any.
	Fallback string
}

// Outdated reports whether the machine differs from the template in any field.
func (s Standing) Outdated() bool { return len(s.Replace)+len(s.InPlace) > 0 }

// NeedsReplacement reports whether only a new machine can match the template.
func (s Standing) NeedsReplacement() bool { return len(s.Replace) > 0 }

// comparer compares machines with one template.
type comparer struct {
	template *gcpprovider.Spec
	// known saves work, since the machines of a set share few specs.
	known map[*gcpprovider.Spec]map[string]string
}

func newComparer(template *gcpprovider.Spec) *comparer {
	return &comparer{template: template, known: map[*gcpprovider.Spec]map[string]string{}}
}

func (c *comparer) hashes(spec *gcpprovider.Spec) map[string]string {
	if c.known[spec] == nil {
		c.known[spec] = drift.FieldHashes(spec)
	}
	return c.known[spec]
}

// compare returns the machine's standing, and whether its VM has yet to get an edit of its own spec. record may be nil.
func (c *comparer) compare(machine *machines.Description, record *records.Instance) (standing Standing, updating bool) {
	built := record != nil && record.State == records.Built
	if built {
		standing.Fallback = record.Fallback
	}
	spec := machine.Spec
	if c.template == nil {
		return standing, false
	} else if spec == nil {
		standing.Replace = []string{"providerSpec"}
		return standing, false
	}

	own := drift.VM{Hashes: c.hashes(spec), Project: spec.ProjectID, Zone: spec.Zone, Disks: spec.Disks}
	// A spec can be edited in ways that its VM cannot follow, so the record says what the VM has.
	vm := drift.VM{Hashes: own.Hashes, Project: own.Project, Zone: own.Zone}
	if built && record.Applied != nil {
		own.Project = cmp.Or(own.Project, record.Project)
		vm = drift.VM{Hashes: maps.Clone(record.Applied), Project: record.Project, Zone: record.Zone}
		drift.Migrate(vm.Hashes, own.Hashes, spec)
		// Undoing drift is no part of a rollout.
		maps.Copy(vm.Hashes, record.Reverting)
	}
	wanted := drift.VM{
		Hashes: c.hashes(c.template), Project: cmp.Or(c.template.ProjectID, vm.Project), Zone: c.template.Zone, Disks: c.template.Disks,
	}

	standing.Replace = fields(drift.Compare(vm, wanted), drift.Replace)
	if standing.Fallback != "" && c.asksFor(spec, standing.Fallback, wanted) {
		standing.Replace, standing.Fallback = nil, ""
	}
	if built && record.NeedsReplacement(drift.ResourcePolicies, wanted.Hashes[drift.ResourcePolicies]) {
		standing.Replace = append(standing.Replace, drift.ResourcePolicies)
	}
	for _, difference := range drift.Compare(own, wanted) {
		key := difference.Field
		switch field, _ := drift.SplitKey(key); {
		case slices.Contains(standing.Replace, key):
		case field == drift.DiskSize && difference.Effect == drift.Replace && vm.Hashes[key] == own.Hashes[key]:
			// The disk is known to be larger than the template's.
			standing.Replace = append(standing.Replace, key)
		default:
			standing.InPlace = append(standing.InPlace, key)
		}
	}
	// A pause is meant for one machine.
	options := slices.DeleteFunc(drift.UnhashedDifferences(spec, c.template), func(field string) bool { return field == "paused" })
	standing.InPlace = append(standing.InPlace, options...)
	return standing, len(fields(drift.Compare(vm, own), drift.InPlace)) > 0
}

// asksFor reports whether the template has been edited to describe the VM that the spec's fallback made.
func (c *comparer) asksFor(spec *gcpprovider.Spec, fallback string, wanted drift.VM) bool {
	for _, alternative := range spec.Fallback {
		if alternative.String() == fallback {
			hashes := drift.FieldHashes(gcpprovider.WithFallback(spec, alternative))
			have := drift.VM{Hashes: hashes, Project: wanted.Project, Zone: spec.Zone}
			return len(fields(drift.Compare(have, wanted), drift.Replace)) == 0
		}
	}
	return false
}

func fields(differences []drift.Difference, effect drift.Effect) (keys []string) {
	for _, difference := range differences {
		if difference.Effect == effect && difference.Field != drift.LoadBalancer {
			keys = append(keys, difference.Field)
		}
	}
	return keys
}
