package cloud_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/google/uuid"
	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// logLines collects what is logged at the default verbosity.
type logLines struct {
	mu    sync.Mutex
	lines []string
}

func (l *logLines) attach(ctx context.Context) context.Context {
	return logr.NewContext(ctx, funcr.New(func(_, line string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lines = append(l.lines, line)
	}, funcr.Options{}))
}

// expect checks that one line was logged for each list of words since the last check, and returns those lines.
func (l *logLines) expect(t testing.TB, want ...[]string) string {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := l.lines
	l.lines = nil
	if len(lines) != len(want) {
		t.Fatalf("got %d lines, want %d: %q", len(lines), len(want), lines)
	}
	for i, words := range want {
		for _, word := range words {
			if !strings.Contains(lines[i], word) {
				t.Errorf("%s is not in the line %s", word, lines[i])
			}
		}
	}
	return strings.Join(lines, "\n")
}

func pair(key, value string) string { return `"` + key + `"="` + value + `"` }

func TestAWriteIsLoggedToItsCallerAndAReadIsNot(t *testing.T) {
	withRig(t, emulator.Config{}, func(r *rig) {
		var log logLines
		ctx, requestID := log.attach(r.ctx), uuid.NewString()
		op := must(r.client.InsertInstance(ctx, keyOf("vm"), requestID, func() *compute.Instance { return smallVM("vm") }))(r)
		r.ok(r.client.Wait(ctx, op))
		vm := must(r.client.Instance(ctx, keyOf("vm")))(r)
		resource := pair("resource", keyOf("vm").String())
		log.expect(r, []string{
			pair("method", "instances.insert"), resource, pair("requestID", requestID),
			pair("operation", op.Name), pair("outcome", "Accepted"),
		})

		r.ok(r.client.SetDeletionProtection(ctx, keyOf("vm"), vm.Id, true))
		log.expect(r, []string{pair("method", "instances.setDeletionProtection"), resource,
			pair("outcome", "Accepted"), `"operation"="operation-`})
	})
}

func TestAFailedWriteIsLoggedWithItsCodeAndWithoutUserData(t *testing.T) {
	const userData = "hunter2"
	refusal := &emulator.Error{Status: 400, Reason: "invalid", Code: "INVALID_FIELD_VALUE", Message: "Invalid value '" + userData + "'"}
	for effect, want := range map[emulator.Effect][][]string{
		emulator.Refuse:    {{pair("outcome", "Refused"), pair("code", "invalid"), `"resource"="projects/test-project/zones/`}},
		emulator.LoseReply: {{pair("outcome", "Unknown"), pair("code", "unreachable")}},
		emulator.FailOperation: {
			{pair("outcome", "Accepted")},
			{"An operation failed", pair("resource", keyOf("vm").String()), pair("code", "INVALID_FIELD_VALUE"), `"operation"="operation-`},
		},
	} {
		t.Run(string(effect), func(t *testing.T) {
			withRig(t, emulator.Config{}, func(r *rig) {
				var log logLines
				r.ctx = log.attach(r.ctx)
				r.google.Inject(emulator.Fault{Match: emulator.Match{Method: "instances.insert"}, Effect: effect, Error: refusal})
				vm := smallVM("vm")
				vm.Metadata = &compute.Metadata{Items: []*compute.MetadataItems{{Key: "user-data", Value: new(userData)}}}
				if _, err := r.insert(vm); err == nil {
					r.Fatal("the insert succeeded")
				}
				if lines := log.expect(r, want...); strings.Contains(lines, userData) {
					r.Errorf("the log holds user data: %s", lines)
				}
			})
		})
	}
}

func TestAWriteToGKEHubAndItsFailureAreLogged(t *testing.T) {
	const operation = "projects/p/locations/global/operations/one"
	client, _ := replaying(t, []byte(`{"name": "`+operation+`", "done": true, "error": {"code": 3, "message": "no"}}`))
	var log logLines
	key, requestID := cloud.FeatureKey{Project: "p", Location: "global", Name: "servicemesh"}, uuid.NewString()
	if err := client.WriteFeature(log.attach(t.Context()), key, cloud.FeatureWrite{RequestID: requestID, Membership: "m"}); err == nil {
		t.Fatal("the write succeeded")
	}
	resource := pair("resource", key.String())
	log.expect(t,
		[]string{pair("method", "features.patch"), resource, pair("requestID", requestID), pair("operation", operation)},
		[]string{"An operation failed", resource, pair("operation", operation), pair("code", "INVALID_ARGUMENT")},
	)
}
