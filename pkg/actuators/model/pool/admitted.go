package pool

import (
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	machinev1 "github.com/openshift/api/machine/v1beta1"
)

// Admitted returns the value of records.Set.Admitted, given a Machine of the template as it came back from the API server.
// It holds only the changes, since the template's metadata may be large or confidential.
func Admitted(set *machinev1.MachineSet, machine *machinev1.Machine) (json.RawMessage, error) {
	admitted := set.Spec.Template
	admitted.Labels, admitted.Annotations, admitted.Spec = machine.Labels, machine.Annotations, machine.Spec
	return jsonpatch.CreateMergePatch(encodeTemplate(&set.Spec.Template), encodeTemplate(&admitted))
}

// withAdmitted returns the template as it is if the changes are damaged.
func withAdmitted(template machinev1.MachineTemplateSpec, changes json.RawMessage) machinev1.MachineTemplateSpec {
	var admitted machinev1.MachineTemplateSpec
	if patched, err := jsonpatch.MergePatch(encodeTemplate(&template), changes); err != nil || json.Unmarshal(patched, &admitted) != nil {
		return template
	}
	return admitted
}

func encodeTemplate[Template any](template *Template) []byte {
	// The API server has decoded the template, so it encodes.
	encoded, _ := json.Marshal(template)
	return encoded
}
