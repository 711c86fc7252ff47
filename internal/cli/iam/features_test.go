package iam

import (
	"slices"
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestFeaturesAndTheTableOfCallsAgree(t *testing.T) {
	methods, used := cloud.Methods(), map[string]bool{}
	for feature, patterns := range calls {
		for _, pattern := range patterns {
			if !slices.ContainsFunc(methods, func(m cloud.Method) bool { return covers(pattern, m.Name) }) {
				t.Errorf("%s: the client makes no call %s", feature, pattern)
			}
			for _, method := range methods {
				used[method.Name] = used[method.Name] || covers(pattern, method.Name)
			}
		}
	}
	for _, method := range methods {
		if !used[method.Name] {
			t.Errorf("no role would allow %s; add it to a feature", method.Name)
		}
	}
}
