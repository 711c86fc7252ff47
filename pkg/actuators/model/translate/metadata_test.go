package translate_test

import (
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/translate"
)

func spell(items []*compute.MetadataItems) string {
	var entries []string
	for _, item := range items {
		entries = append(entries, item.Key+"="+*item.Value)
	}
	return strings.Join(entries, " ")
}

func TestUserDataIsEncodedOnlyIfItIsNotText(t *testing.T) {
	for _, c := range []struct{ userData, entries, want, faultAt string }{
		{"é", "", "user-data=é", ""},
		{"\xe9", "", "user-data=6Q== user-data-encoding=base64", ""},
		{"6Q==", "{key: user-data-encoding, value: base64}", "user-data=6Q== user-data-encoding=base64", ""},
		{"\xe9", "{key: user-data-encoding, value: base64}", "user-data=6Q== user-data-encoding=base64", ""},
		{"\xe9", "{key: user-data, value: mine}", "user-data=mine", ""},
		{"\xe9", "{key: user-data-encoding, value: gzip}", "", "gcpMetadata"},
		{"{\"ignition\": \"\xe9\"}", "", "", "userDataSecret"},
		{"\xff\xfe{\x00", "", "", "userDataSecret"},
		{strings.Repeat("\xff", 192<<10), "", "user-data=" + strings.Repeat("/", 256<<10) + " user-data-encoding=base64", ""},
		{strings.Repeat("\xff", 192<<10+1), "", "", "userDataSecret"},
	} {
		in := translationInput(t, "gcpMetadata: ["+c.entries+"]")
		in.UserData = c.userData
		vm, faults := translate.Instance(in)
		got := spell(vm.Metadata.Items)
		if (len(faults) > 0) != (c.faultAt != "") || !strings.HasPrefix(faults.String(), c.faultAt) || c.faultAt == "" && got != c.want {
			t.Errorf("%.20q with [%s]: got %.80s; %s", c.userData, c.entries, got, faults)
		}
	}
}

func TestAnEditKeepsUserDataAndItsEncodingTogether(t *testing.T) {
	current := []*compute.MetadataItems{
		{Key: "user-data", Value: new("old")}, {Key: "user-data-encoding", Value: new("base64")}, {Key: "theirs", Value: new("x")},
	}
	for _, c := range []struct{ managed, entries, secret, want string }{
		{"a", "{key: a, value: b}", "", "a=b user-data=old user-data-encoding=base64 theirs=x"},
		{"user-data", "{key: user-data, value: mine}", "", "user-data=mine theirs=x"},
		{"user-data", "", "\xe9", "user-data=6Q== user-data-encoding=base64 theirs=x"},
		{"user-data-encoding", "{key: user-data-encoding, value: base64}", "", "user-data-encoding=base64 user-data=old theirs=x"},
		{"user-data-encoding", "", "\xe9", "user-data=6Q== user-data-encoding=base64 theirs=x"},
		{"user-data-encoding", "", "text", "user-data=text theirs=x"},
	} {
		in, managed := translationInput(t, "gcpMetadata: ["+c.entries+"]"), []string{c.managed}
		restores := translate.RestoresUserData(in, managed)
		in.UserData = c.secret
		if got := spell(translate.EditMetadata(in, managed, current)); got != c.want || restores != (c.secret != "") {
			t.Errorf("%+v: got %s, and the Secret is read: %t", c, got, restores)
		}
	}
}
