package instance

import (
	"context"
	"strings"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/capacity"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
	"github.com/gceactuator/gce-actuator/pkg/cloud/names"
)

// request is an insert request, not yet built: a long queue of them shares one copy of the user data.
type request struct {
	input    translate.Input
	userData []byte
}

func (r *request) build() (*compute.Instance, gcpprovider.Findings) {
	input := r.input
	input.UserData = string(r.userData)
	return translate.Instance(input)
}

// gather collects what a request needs from the cluster.
func (p *pass) gather(ctx context.Context, where names.Instance) (*request, error) {
	input, err := p.input(ctx, where)
	if err != nil {
		return nil, err
	}
	script, err := p.userData(ctx)
	if err != nil {
		return nil, err
	}
	if input.References, err = p.attachments(ctx, where.Project); err != nil {
		return nil, err
	}
	return &request{input: input, userData: script}, nil
}

func (p *pass) input(ctx context.Context, where names.Instance) (translate.Input, error) {
	s := p.subject
	err := p.ensureToken()
	input := translate.Input{
		Name: where.Name, Project: where.Project, ClusterID: s.ClusterID, Token: p.record.Token,
		Spec: s.Spec, Windows: s.Windows,
	}
	if err == nil && s.ClusterDefaults != nil {
		input.ClusterLabels, input.ClusterTags, err = s.ClusterDefaults(ctx)
	}
	return input, err
}

func (p *pass) attachments(ctx context.Context, project string) (translate.References, error) {
	s := p.subject
	if p.config.Companions != nil {
		claimant := machines.Ref{Kind: s.Kind, Namespace: s.Namespace, Name: s.Name, Project: project, Wake: p.memory.nudge}
		return p.config.Companions.Resolve(ctx, claimant, s.Spec)
	}
	if s.Spec.InternalAddress != nil || s.Spec.ExternalAddress != nil || len(s.Spec.ResourcePolicies) > 0 {
		return translate.References{}, condition.Problemf(condition.ReasonCompanionNotFound, "Addresses or resource policies are asked for, but this controller "+
			"cannot read companion objects. Install their CRDs and role, or remove those options.")
	}
	return translate.References{}, nil
}

// catalogueEntry is what Google's catalogue says about one choice.
type catalogueEntry struct {
	subject     catalogueSubject
	machineType *compute.MachineType
	image       *compute.Image
	problem     *condition.Problem
}

type catalogueSubject struct {
	client *cloud.Client
	offer  offer
}

// complete fills a request in from the catalogue, which may take until a later pass. That comes
// before the record is saved, so an unsettled insert always names a real project and zone.
func (p *pass) complete(client *cloud.Client, r *request, choice *choice) (ready bool, problem *condition.Problem) {
	subject := catalogueSubject{client, choice.offer}
	r.input.Spec = choice.spec
	var entry *catalogueEntry
	if p.memory.lookup != nil {
		if entry = p.memory.lookup.outcome(); entry == nil {
			return false, nil
		}
	}
	if entry == nil || entry.subject != subject {
		input, specType := r.input, p.subject.Spec.MachineType
		p.memory.lookup = start(p.memory, func(ctx context.Context, progress *progress) catalogueEntry {
			for {
				entry, failure := readCatalogue(ctx, subject, input, specType)
				if failure == nil || !failure.Retryable() || !progress.stumble(ctx, entry.problem) {
					return entry
				}
			}
		})
		return false, nil
	}
	if entry.problem != nil {
		p.memory.lookup = nil
		return false, entry.problem
	}
	r.input.MachineType, r.input.BootImage = entry.machineType, entry.image
	if _, faults := r.build(); len(faults.Errors()) > 0 {
		return false, invalidSpec(faults.Errors())
	}
	return true, nil
}

func readCatalogue(ctx context.Context, subject catalogueSubject, input translate.Input, specType string) (catalogueEntry, *cloud.Error) {
	entry := catalogueEntry{subject: subject}
	client, zone := subject.client, input.Spec.Zone
	failed := func(field string, err error) (catalogueEntry, *cloud.Error) {
		failure := cloud.Classify(err)
		entry.problem = remedy.Explain("looking up "+field, failure)
		if failure.Class == cloud.NotFound || failure.Class == cloud.Invalid {
			entry.problem = condition.Problemf(condition.ReasonRequestRefused, "%s: %s. Correct the spec.", field, remedy.Quote(failure))
		}
		return entry, failure
	}

	var err error
	if entry.machineType, err = client.MachineType(ctx, input.Project, zone, input.Spec.MachineType); err != nil {
		return failed(faultyField(err, input), err)
	}
	if specType != input.Spec.MachineType {
		original, err := client.MachineType(ctx, input.Project, zone, specType)
		if err != nil {
			return failed("machineType", err)
		}
		if want, got := capacity.Architecture(original), capacity.Architecture(entry.machineType); want != got {
			entry.problem = condition.Problemf(condition.ReasonRequestRefused, "%s is %s and %s is %s, and a fallback must keep the architecture.", input.Spec.MachineType, got, specType, want)
			return entry, nil
		}
	}
	// The image matters only to settle shielding options that the spec sets in part.
	if project, name, family, ok := translate.BootImage(input); ok && input.Spec.ShieldedInstanceConfig != (infrav1.ShieldedInstanceConfig{}) {
		if entry.image, err = client.Image(ctx, project, name, family); err != nil {
			return failed("disks[].image", err)
		}
	}
	return entry, nil
}

// faultyField names the field to blame for a failed look-up of the machine type.
func faultyField(err error, input translate.Input) string {
	failure := cloud.Classify(err)
	switch {
	case failure.Class != cloud.NotFound && failure.Class != cloud.Invalid, strings.Contains(failure.Message, input.Spec.MachineType):
		return "machineType"
	case strings.Contains(failure.Message, input.Spec.Zone):
		return "zone"
	}
	return "projectID"
}
