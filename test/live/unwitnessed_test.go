package live

import (
	"strconv"

	"google.golang.org/api/compute/v1"
)

// unwitnessed checks the calls of ours that no other client is known to make. They are the likeliest to fail, so they run first.
var unwitnessed = map[string]func(scope){
	"writes by numeric id": func(s scope) {
		vm := s.create(s.newVM("vm"))
		id := strconv.FormatUint(vm.Id, 10)
		vm.Labels["edited"] = "yes"
		s.must(s.do(s.api.Instances.SetLabels(s.project, s.zone, id,
			&compute.InstancesSetLabelsRequest{Labels: vm.Labels, LabelFingerprint: vm.LabelFingerprint})))
		s.must(s.do(s.api.Instances.SetTags(s.project, s.zone, id,
			&compute.Tags{Items: []string{s.names + "tag"}, Fingerprint: vm.Tags.Fingerprint})))
		s.must(s.do(s.api.Instances.SetMetadata(s.project, s.zone, id,
			&compute.Metadata{Items: []*compute.MetadataItems{{Key: "edited", Value: new("yes")}}, Fingerprint: vm.Metadata.Fingerprint})))
		for _, protect := range []bool{true, false} {
			s.must(s.do(s.api.Instances.SetDeletionProtection(s.project, s.zone, id).DeletionProtection(protect)))
			vm = s.get(vm.Name)
			if vm.DeletionProtection != protect || vm.Labels["edited"] == "" || len(vm.Tags.Items) != 1 || len(vm.Metadata.Items) != 1 {
				s.t.Fatalf("the edits by id did not all arrive: %+v", vm)
			}
		}
		s.must(s.do(s.api.Instances.Delete(s.project, s.zone, id)))

		s.create(s.newVM("vm"))
		if err := s.do(s.api.Instances.Delete(s.project, s.zone, id)); !isNotFound(err) {
			s.t.Errorf("deleting the old id, once another VM has the name, gave %v and not 404", err)
		}
		s.get(vm.Name)
	},
	"deletion protection by instances.update": func(s scope) {
		before := s.create(s.newVM("vm"))
		id := strconv.FormatUint(before.Id, 10)
		for _, protect := range []bool{true, false} {
			vm := s.get(id)
			vm.DeletionProtection = protect
			s.must(s.do(s.api.Instances.Update(s.project, s.zone, id, vm).MostDisruptiveAllowedAction("REFRESH")))
			vm = s.get(id)
			if vm.DeletionProtection != protect || vm.Labels[runLabel] != s.run || vm.LastStartTimestamp != before.LastStartTimestamp {
				s.t.Fatalf("protection was to be %t, with nothing else changed and no restart: %+v", protect, vm)
			}
		}
	},
}
