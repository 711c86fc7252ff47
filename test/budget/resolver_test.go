package budget

import (
	"context"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// noCompanions is the resolver for machines that refer to no companion object.
type noCompanions struct{}

func (noCompanions) Resolve(context.Context, machines.Ref, *gcpprovider.Spec) (translate.References, error) {
	return translate.References{}, nil
}
