package subset_test

import (
	"encoding/json"
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/subset"
)

func TestDifference(t *testing.T) {
	for _, row := range []struct{ want, have, path string }{
		{`{"a":1}`, `{"a":1,"added":2}`, ""},
		{`{"off":false,"n":0,"big":"0","s":"","list":[]}`, `{}`, ""},
		{`{"off":false}`, `{"off":true}`, ".off"},
		{`{"a":{"b":"x"}}`, `{}`, ".a.b"},
		{`{"list":[1]}`, `{"list":[1,2]}`, ".list"},
		{`{"list":[{"a":1},{"a":2}]}`, `{"list":[{"a":1},{"a":3}]}`, ".list[1].a"},
	} {
		if path := subset.Difference(json.RawMessage(row.want), json.RawMessage(row.have)); path != row.path {
			t.Errorf("%s in %s: got %q, want %q", row.want, row.have, path, row.path)
		}
	}
}
