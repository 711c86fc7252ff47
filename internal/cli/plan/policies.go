package plan

import (
	"cmp"

	"github.com/gceactuator/gce-actuator/internal/manifest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
)

// PolicyForDisks reports whether a ComputeResourcePolicy goes on disks and not on the VM, and whether the manifests have it.
func PolicyForDisks(all *manifest.Set, namespace, name string) (forDisks, found bool) {
	doc := all.Find(kinds.ResourcePolicy.Group, kinds.ResourcePolicy.Kind, namespace, name)
	return doc != nil && (doc.Has("spec.snapshotSchedulePolicy") || doc.Has("spec.diskConsistencyGroupPolicy")), doc != nil
}

// policyEffects returns what it takes to attach or detach each of the policies on a machine that has its VM.
func policyEffects(all *manifest.Set, namespace string, policies []string) map[string]Effect {
	effects := map[string]Effect{}
	for _, name := range policies {
		switch forDisks, found := PolicyForDisks(all, namespace, name); {
		case !found:
			effects[name] = InPlaceIfForDisks
		case forDisks:
			effects[name] = InPlace
		default:
			effects[name] = NewMachinesOnly
		}
	}
	return effects
}

// policiesEffect returns the effect of an edit from one list of policies to another.
func policiesEffect(old, current map[string]Effect) Effect {
	needed := map[Effect]Effect{}
	for _, lists := range [][2]map[string]Effect{{old, current}, {current, old}} {
		for name, effect := range lists[0] {
			if lists[1][name] == "" {
				needed[effect] = effect
			}
		}
	}
	return cmp.Or(needed[NewMachinesOnly], needed[InPlaceIfForDisks], InPlace)
}
