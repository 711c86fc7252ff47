package records_test

import (
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/apis/records"
)

const (
	token    = "0123456789abcdef"
	vmRecord = `{"v":1,"namespace":"ns","name":"m","project":"p","zone":"z-a","vm":"m","token":"` + token + `","attempt":2,` +
		`"state":"built","instanceID":"7"}`
	unversioned = `{"object":"ns/a","project":"p","location":"us-central1","name":"a","origin":"Created","id":"6532028347405268031"}`
)

func TestAVMIsOwnedByItsTokenOrWithoutOneByItsID(t *testing.T) {
	record, err := records.ParseInstance(vmRecord)
	if err != nil || record.Encode() != vmRecord {
		t.Fatalf("got %+v, %v", record, err)
	}
	for _, row := range []struct {
		id    uint64
		label string
		owns  bool
	}{{7, token, true}, {8, token, true}, {7, "", true}, {8, "", false}, {7, "fedcba9876543210", false}} {
		if owns := record.Owns(row.id, map[string]string{records.OwnerLabel: row.label}); owns != row.owns {
			t.Errorf("%+v: got %v", row, owns)
		}
	}
}

// A process that takes over in mid-creation must derive the same values as the one before it.
func TestDerivedValuesNeverChange(t *testing.T) {
	record := records.Instance{Token: token, Attempt: 2}
	if id := record.RequestID("insert"); id != "7b44dd46-5443-5dcc-81dd-e28c84728968" {
		t.Errorf("the request id is %s", id)
	}
	if derived := records.TokenFor("uid"); derived != "17b788a70eeccbdc" {
		t.Errorf("the token is %s", derived)
	}
}

func TestAResourceRecordWithoutAVersionOpens(t *testing.T) {
	record, err := records.ParseResource(unversioned)
	if err != nil || record.ID != 6532028347405268031 || record.Origin != records.Created || record.Location.Location != "us-central1" {
		t.Errorf("got %+v, %v", record, err)
	}
}

func TestADamagedResourceRecordIsRefused(t *testing.T) {
	for _, row := range [][2]string{
		{`}`, ``},
		{`{`, `{"v":2,`},
		{`{`, `{"token":"short",`},
		{`{`, `{"made":-1,`},
		{`"ns/a"`, `""`},
		{`"p"`, `"p/regions/r"`},
		{`"a"`, `"../b"`},
		{`"Created"`, `"Found"`},
		{`"Created"`, `"Intended"`},
	} {
		damaged := strings.Replace(unversioned, row[0], row[1], 1)
		if _, err := records.ParseResource(damaged); err == nil {
			t.Errorf("%s was accepted", damaged)
		}
	}
}

func TestAMarkGoesAtTheEndOfADescriptionAndComesOffAgain(t *testing.T) {
	mark, long := records.Mark{Token: token, Serial: 3}, strings.Repeat("x", 2048)
	const text = "[gce-actuator-owner=" + token + "-3]"
	for _, row := range []struct {
		description, marked, cut string
		found                    records.Mark
	}{
		{"", text, "", mark},
		{"web tier", "web tier " + text, "web tier", mark},
		{"spaced ", "spaced  " + text, "spaced ", mark},
		{"exported [gce-actuator-owner=fedcba9876543210-0]", "exported " + text, "exported", mark},
		{long, long, long, records.Mark{}},
	} {
		marked := mark.AppendTo(row.description)
		if cut, found := records.CutMark(marked); marked != row.marked || cut != row.cut || found != row.found {
			t.Errorf("%.60q became %.60q, and then %.60q with %+v", row.description, marked, cut, found)
		}
	}
}
