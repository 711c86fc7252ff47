package orphans

import (
	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

// claims holds what Machines account for. In doubt they do: an orphan is something that people delete.
type claims struct {
	tokens map[string]bool
	// named holds the VMs that a providerID names, whatever their token. The project is left out,
	// since it can be spelt as a number.
	named map[zonalName]bool
	// adoptable holds the names of Machines, which take a VM without a token.
	adoptable map[string]bool
	// unsure holds the names of Machines whose record cannot be read.
	unsure map[string]bool
}

type zonalName struct{ zone, name string }

func claimsOf(machines []*fleet.Machine) claims {
	c := claims{tokens: map[string]bool{}, named: map[zonalName]bool{}, adoptable: map[string]bool{}, unsure: map[string]bool{}}
	for _, m := range machines {
		subject := m.Subject()
		c.adoptable[subject.VMName] = true
		if key, ok := subject.OwnProviderID(); ok {
			c.named[zonalName{key.Zone, key.Name}] = true
		}
		if record, err := records.ParseInstance(subject.Record); err != nil && subject.Record != "" {
			c.unsure[subject.VMName] = true
		} else if err == nil && record.BelongsTo(subject.Namespace, subject.Name) {
			c.tokens[record.Token] = true
		}
	}
	return c
}

func (c claims) cover(r Resource) bool {
	if c.tokens[r.token] {
		return true
	}
	return r.Kind == VM && (c.named[zonalName{r.Zone, r.Name}] || c.unsure[r.Name] || r.token == "" && c.adoptable[r.Name])
}
