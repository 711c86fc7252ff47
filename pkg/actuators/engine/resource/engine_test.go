package resource_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"

	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/resource"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	"github.com/gceactuator/gce-actuator/pkg/apis/records"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// emptyCloud has no resources. The simulation and test/companions run the engine against the emulator.
type emptyCloud struct{ kinds.API }

func (emptyCloud) Describe(where records.Location) string { return where.Name }

func (emptyCloud) List(context.Context, *cloud.Client, records.Location) (map[string]*kinds.Resource, error) {
	return nil, nil
}

func (emptyCloud) Get(context.Context, *cloud.Client, records.Location) (*kinds.Resource, error) {
	return nil, nil
}

// createWith reconciles once for each wake-up, until nothing more happens, and returns the last result.
func createWith(t *testing.T, save error, insert func(context.Context) error) (*resource.Lifecycle, resource.Status, error) {
	return resume(t, nil, func(*records.Resource) error { return save }, insert)
}

// resume is createWith for an owner that has a record from long ago.
func resume(
	t *testing.T, record *records.Resource, save func(*records.Resource) error, insert func(context.Context) error,
) (*resource.Lifecycle, resource.Status, error) {
	wakes := make(chan struct{}, 10)
	life := resource.New(t.Context(), emptyCloud{}).Start("ns/a", logr.Discard(), func() { wakes <- struct{}{} })
	time.Sleep(time.Hour)
	owner := &resource.Owner{
		Name: "ns/a", UID: "uid", Stored: record,
		Save:   func(_ context.Context, record *records.Resource) error { return save(record) },
		SignIn: func(context.Context) (*cloud.Client, error) { return nil, nil },
	}
	goal := resource.Goal{MaxAge: time.Minute, Location: records.Location{Name: "a"}, Desired: &kinds.Desired{
		Hash: "hash",
		Insert: func(ctx context.Context, _ *cloud.Client, _ records.Mark, _ string) (uint64, error) {
			return 1, insert(ctx)
		},
	}}
	for {
		var status resource.Status
		idle, err := life.Resume(t.Context(), owner)
		if idle {
			status, err = life.Ensure(t.Context(), owner, goal)
		}
		select {
		case <-wakes:
		case <-time.After(time.Hour):
			return life, status, err
		}
	}
}

func TestNothingIsSentUnlessTheIntentWasSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conflict := errors.New("conflict")
		_, _, err := createWith(t, conflict, func(context.Context) error {
			t.Error("an insert was sent")
			return nil
		})
		if !errors.Is(err, conflict) {
			t.Errorf("got %v", err)
		}
	})
}

// If revisions started again from one, an older export of the object could pass for the newer record.
func TestAFailedInsertDoesNotDropARecordThatHasAHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		saved := &records.Resource{Version: 1, Revision: 3, Origin: records.Intended, Made: 1, Request: "used"}
		_, _, err := resume(t, saved, func(record *records.Resource) error {
			saved = record
			return nil
		}, func(context.Context) error { return &cloud.Error{Class: cloud.Transient, OperationFailed: true} })
		if err != nil || saved == nil || saved.Revision != 4 || saved.Made != 1 || saved.Origin != records.None {
			t.Errorf("got %+v, %v", saved, err)
		}
	})
}

func TestAFailedFirstInsertLeavesARecordOfNoResource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var saved *records.Resource
		_, _, err := resume(t, nil, func(record *records.Resource) error {
			saved = record
			return nil
		}, func(context.Context) error { return &cloud.Error{Class: cloud.Invalid} })
		if err != nil || saved == nil || saved.Revision != 2 || saved.Held() != nil {
			t.Errorf("got %+v, %v", saved, err)
		}
	})
}

func TestStoppingCancelsAWriteThatIsStillQueued(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queued := false
		life, _, _ := createWith(t, nil, func(ctx context.Context) error {
			queued = true
			<-ctx.Done()
			queued = false
			return ctx.Err()
		})
		synctest.Wait()
		wasQueued := queued
		life.Stop()
		synctest.Wait()
		if !wasQueued || queued {
			t.Errorf("queued before Stop: %v, and after: %v", wasQueued, queued)
		}
	})
}

func TestAPanicInAWriteIsReportedAndRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, status, err := createWith(t, nil, func(context.Context) error { panic("a bug") })
		if err != nil || status.After == 0 || !strings.Contains(status.Message, "internal error") {
			t.Errorf("got %+v, %v", status, err)
		}
	})
}
