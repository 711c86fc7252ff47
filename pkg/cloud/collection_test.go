package cloud_test

import (
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestOnlyADenialThatNamesAPermissionShowsThatTheRoleLacksIt(t *testing.T) {
	for message, want := range map[string]bool{
		"Required 'compute.regionOperations.list' permission for 'projects/p'": true,
		"Request is prohibited by organization's policy.":                      false,
		"This API method requires billing to be enabled.":                      false,
	} {
		if got := cloud.LacksPermission(&cloud.Error{Class: cloud.Denied, Message: message}, "Operations.list"); got != want {
			t.Errorf("%q: got %t", message, got)
		}
	}
}
