package rollout

import (
	"context"
	"fmt"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/fleet"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

// Edit pauses, resumes or restarts the set's rollout, and returns the line that says so. It writes one annotation.
func Edit(ctx context.Context, cluster client.Writer, verb Verb, set *fleet.Set) (string, error) {
	annotation := func(key, valueJSON string) string {
		return fmt.Sprintf(`{"metadata":{"annotations":{%q:%s}}}`, key, valueJSON)
	}
	var patch, done string
	switch paused := set.Policy.Paused; {
	case verb == Pause && paused:
		return "", fmt.Errorf("machineset %q is already paused", set.Name)
	case verb == Pause:
		patch, done = annotation(gcpprovider.RolloutPausedAnnotation, `"true"`), "paused"
	case verb == Resume && !paused:
		return "", fmt.Errorf("machineset %q is not paused", set.Name)
	case verb == Resume:
		patch, done = annotation(gcpprovider.RolloutPausedAnnotation, "null"), "resumed"
	case paused:
		return "", fmt.Errorf("can't restart paused machineset %q (run rollout resume first)", set.Name)
	case set.Rollout().Reason == condition.ReasonInvalidPolicy:
		return "", fmt.Errorf("can't restart machineset %q: %s", set.Name, set.Rollout().Message)
	default:
		// With whole seconds, a second restart could repeat the value, and do nothing.
		now := `"` + time.Now().UTC().Format(time.RFC3339Nano) + `"`
		patch, done = `{"spec":{"template":`+annotation(gcpprovider.RestartedAtAnnotation, now)+`}}`, "restarted"
	}
	object := &machinev1.MachineSet{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: set.Name}}
	err := cluster.Patch(ctx, object, client.RawPatch(types.MergePatchType, []byte(patch)), client.FieldOwner("gcectl-rollout"))
	if err != nil {
		return "", fmt.Errorf("editing machineset %q: %w", set.Name, err)
	}
	return resource + "/" + set.Name + " " + done, nil
}
