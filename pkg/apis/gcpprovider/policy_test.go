package gcpprovider_test

import (
	"strings"
	"testing"
	"time"

	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
)

func TestABudgetIsRoundedAsForADeployment(t *testing.T) {
	for _, test := range []struct {
		text                         string
		replicas, surge, unavailable int
	}{
		{"maxSurge=2,maxUnavailable=0", 10, 2, 0},
		{"maxSurge=25%,maxUnavailable=25%", 10, 3, 2},
		{"maxSurge=0,maxUnavailable=10%", 5, 0, 1},
		{"maxUnavailable=3", 10, 1, 3},
		{"progressDeadline=30m", 10, 1, 0},
		{" maxsurge = 10 % , MaxUnavailable=01, ", 200, 20, 1},
		{"maxSurge: 4\r\nmaxUnavailable: 2\r\n", 10, 4, 2},
	} {
		policy := gcpprovider.ParsePolicy(map[string]string{gcpprovider.RolloutAnnotation: test.text})
		surge, unavailable := policy.Budget(test.replicas)
		if !policy.Rollout || len(policy.Faults) > 0 || surge != test.surge || unavailable != test.unavailable {
			t.Errorf("%q of %d gives %d and %d, with the faults %q", test.text, test.replicas, surge, unavailable, policy.Faults)
		}
	}
}

func TestAFaultyPolicyNamesItsAnnotationAndTheFix(t *testing.T) {
	for _, test := range [][3]string{
		{gcpprovider.RolloutAnnotation, "true", "write it like maxSurge=2"},
		{gcpprovider.RolloutAnnotation, "maxSurge=0", "both 0"},
		{gcpprovider.RolloutAnnotation, "maxSurge=00%,maxUnavailable=0", "both 0"},
		{gcpprovider.RolloutAnnotation, "maxSurge=-1", "like 2 or 25%"},
		{gcpprovider.RolloutAnnotation, "maxUnavailable=101%", "up to 100"},
		{gcpprovider.RolloutAnnotation, "maxSurge=1 maxUnavailable=1", "put commas between them"},
		{gcpprovider.RolloutAnnotation, "maxSurge=1,maxSurge=2", "twice"},
		{gcpprovider.RolloutAnnotation, "surge=1", "nearest setting is maxSurge"},
		{gcpprovider.RolloutAnnotation, "progressDeadline=600", "like 30m"},
		{gcpprovider.ReturnAfterAnnotation, "0s", "a second or more"},
		{gcpprovider.ReturnAfterAnnotation, "1 hour", "like 30m"},
	} {
		policy := gcpprovider.ParsePolicy(map[string]string{test[0]: test[1]})
		if faults := policy.Faults.String(); !policy.Active() || !strings.Contains(faults, test[0]) || !strings.Contains(faults, test[2]) {
			t.Errorf("%s: %s gives %q", test[0], test[1], faults)
		}
	}
}

func TestAReturnAloneReplacesOneMachineAtATime(t *testing.T) {
	policy := gcpprovider.ParsePolicy(map[string]string{gcpprovider.ReturnAfterAnnotation: "1d", gcpprovider.RolloutAnnotation: " "})
	if surge, unavailable := policy.Budget(100); policy.Rollout || policy.ReturnAfter != 24*time.Hour || surge != 1 || unavailable != 0 {
		t.Errorf("got %+v", policy)
	}
}
