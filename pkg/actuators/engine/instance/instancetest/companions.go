// Package instancetest helps tests that run the instance engine.
package instancetest

import (
	"context"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// NoCompanions is an instance.Companions for machines that refer to no companion object.
type NoCompanions struct{}

// Resolve finds no references.
func (NoCompanions) Resolve(context.Context, machines.Ref, *gcpprovider.Spec) (translate.References, error) {
	return translate.References{}, nil
}

// ResolvePolicies finds no policies.
func (NoCompanions) ResolvePolicies(context.Context, machines.Ref, *gcpprovider.Spec) (translate.References, error) {
	return translate.References{}, nil
}

// Review finds no problem.
func (NoCompanions) Review(context.Context, machines.Ref, *gcpprovider.Spec) error { return nil }

// Forget has nothing to drop.
func (NoCompanions) Forget(machines.Key) {}
