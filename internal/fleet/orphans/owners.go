package orphans

import (
	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// owners says which resources belong to a Machine. A doubtful resource counts as owned, because people delete orphans.
type owners struct {
	tokens map[string]bool
	// named holds the VMs that a providerID names, whatever their token. The project is left out,
	// since it can be spelt as a number.
	named map[zonalName]bool
	// adoptable holds the names of Machines, which would adopt a VM of that name without a token.
	adoptable map[string]bool
	// unreadable holds the names of Machines whose record cannot be read.
	unreadable map[string]bool
}

type zonalName struct{ zone, name string }

func ownersOf(machines []*fleet.Machine) owners {
	o := owners{tokens: map[string]bool{}, named: map[zonalName]bool{}, adoptable: map[string]bool{}, unreadable: map[string]bool{}}
	for _, m := range machines {
		desc := m.Description()
		o.adoptable[desc.VMName] = true
		if key, ok := desc.OwnProviderID(); ok {
			o.named[zonalName{key.Zone, key.Name}] = true
		}
		if record, err := records.ParseInstance(desc.Record); err != nil && desc.Record != "" {
			o.unreadable[desc.VMName] = true
		} else if err == nil && record.BelongsTo(desc.Namespace, desc.Name) {
			o.tokens[record.Token] = true
		}
	}
	return o
}

func (o owners) own(r Resource) bool {
	if o.tokens[r.token] {
		return true
	}
	return r.Kind == VM && (o.named[zonalName{r.Zone, r.Name}] || o.unreadable[r.Name] || r.token == "" && o.adoptable[r.Name])
}
