package budget

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance"
	"github.com/gceactuator/gce-actuator/pkg/actuators/engine/instance/instancetest"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/actuators/support/credentials"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

const project = "fleet-project"

var (
	zones     = []string{"us-central1-a", "us-central1-b", "us-central1-c"}
	latencies = emulator.Latencies{
		Call: 100 * time.Millisecond, Insert: 500 * time.Millisecond, Boot: 8 * time.Second, Delete: 5 * time.Second,
	}
)

// fleet drives the life cycle as a controller would, on the virtual clock of testing/synctest.
type fleet struct {
	t       *testing.T
	cloud   *emulator.Server
	engine  *instance.Engine
	stop    context.CancelFunc
	members []*member
	// spacing is the time between two objects' first reconciles, which the API server sets in real life.
	spacing time.Duration
}

type member struct {
	instance.Machine
	wakes chan struct{}
}

func newMember(description machines.Description) *member {
	m := &member{Machine: instance.Machine{Description: &description}, wakes: make(chan struct{}, 1)}
	m.Save = func(_ context.Context, record string) error {
		m.Record = record
		return nil
	}
	m.Wake = func() {
		select {
		case m.wakes <- struct{}{}:
		default:
		}
	}
	return m
}

func newFleet(t *testing.T, size int, config emulator.Config) *fleet {
	config.Latencies, config.RequireToken = latencies, true
	f := &fleet{t: t, cloud: emulator.New(config), spacing: 10 * time.Millisecond}
	for i := range size {
		name := fmt.Sprintf("member-%05d", i)
		f.members = append(f.members, newMember(machines.Description{
			Key: machines.Key{Kind: "Machine", Namespace: "fleet", Name: name}, UID: types.UID(name),
			VMName: name, ClusterID: "fleet", Created: time.Now(), Untouched: true,
			Spec: &gcpprovider.Spec{InstanceSpec: infrav1.InstanceSpec{
				Zone: zones[i%len(zones)], MachineType: "n2-standard-4",
				Disks: []infrav1.Disk{{Boot: true, AutoDelete: true, SizeGB: 64, Image: "projects/images/global/images/linux"}},
				NetworkInterfaces: []infrav1.NetworkInterface{
					{NetworkReference: infrav1.NetworkReference{Network: "fleet", Subnetwork: "workers"}},
				},
				CredentialsSecret: &infrav1.LocalReference{Name: "credentials"},
			}},
		}))
	}
	f.restart()
	return f
}

func (f *fleet) restart() {
	if f.stop != nil {
		f.stop()
	}
	var ctx context.Context
	ctx, f.stop = context.WithCancel(f.t.Context())
	clients := cloud.NewClients(ctx, cloud.Config{ComputeEndpoint: emulator.InProcessURL, Transport: f.cloud.Transport()})
	secrets := fake.NewFakeClient(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "fleet", Name: "credentials"},
		Data:       map[string][]byte{credentials.Key: emulator.ServiceAccountKey(emulator.InProcessURL, project, "controller")},
	})
	f.engine = instance.New(ctx, instance.Config{
		Secrets: credentials.NewUnwatched(ctx, secrets, clients), Companions: instancetest.NoCompanions{},
	})
}

// cost is what a stage took.
type cost struct {
	time    time.Duration
	calls   emulator.Counts
	refused int
}

func (f *fleet) ensure() cost { return f.drive(f.engine.Ensure, instance.Exists) }

func (f *fleet) delete() cost { return f.drive(f.engine.Delete, instance.Gone) }

// drive reconciles each member, again at each wake-up, until all have that outcome.
func (f *fleet) drive(reconcile func(context.Context, *instance.Machine) (instance.Status, error), goal instance.Outcome) cost {
	start, before := time.Now(), f.cloud.Stats()
	var running sync.WaitGroup
	for i, member := range f.members {
		running.Go(func() {
			time.Sleep(time.Duration(i) * f.spacing)
			for {
				status, err := reconcile(f.t.Context(), &member.Machine)
				if status.Record != "" {
					member.Record, member.ProviderID, member.Untouched = status.Record, status.ProviderID, false
				}
				if err != nil || status.Outcome == instance.Failed || status.Outcome == instance.Lost || time.Since(start) > time.Hour {
					f.t.Errorf("%s after %s: %+v, %v", member.Name, time.Since(start), status, err)
					return
				}
				if status.Outcome == goal {
					return
				}
				<-member.wakes
			}
		})
	}
	running.Wait()

	after := f.cloud.Stats()
	spent := cost{time: time.Since(start), calls: after.Calls, refused: after.Throttled - before.Throttled}
	for method, count := range before.Calls {
		spent.calls[method] -= count
		if spent.calls[method] == 0 {
			delete(spent.calls, method)
		}
	}
	f.t.Logf("%s, %d refused of %v", spent.time, spent.refused, spent.calls)
	return spent
}
