package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/api/compute/v1"
	gkehub "google.golang.org/api/gkehub/v1beta"
	"google.golang.org/api/googleapi"
)

const (
	// runLabel holds the run's id on each resource that can have labels.
	runLabel    = "gce-actuator-live"
	machineType = "e2-micro"
	image       = "projects/debian-cloud/global/images/family/debian-12"

	timeout = 10 * time.Minute
	inUse   = "resourceInUseByAnotherResource"
)

// A testRun is one run of the live tests in one zone of a project. It owns the names that start with its prefix.
type testRun struct {
	api *compute.Service
	hub *gkehub.Service
	// reader, if there is one, may read but not create.
	reader *compute.Service
	// membership, if there is one, is a spare fleet membership: LOCATION/memberships/NAME.
	membership     string
	membershipLock *sync.Mutex

	project, zone, run string
	// requestIDAge is the age at which a request id is tried again.
	requestIDAge time.Duration
}

func (s *testRun) region() string { return s.zone[:strings.LastIndexByte(s.zone, '-')] }
func (s *testRun) prefix() string { return "live-" + s.run + "-" }

// network names the run's own network, which has no firewall rule and so lets no traffic in.
func (s *testRun) network() string { return s.prefix() + "net" }

func (s *testRun) regional(collection, name string) string {
	return path.Join("projects", s.project, "regions", s.region(), collection, name)
}

// A failure is a refusal by Google, given at once or by the operation.
type failure struct {
	reason, message string
	inOperation     bool
}

func (f *failure) Error() string { return f.reason + ": " + f.message }

// hasReason reports whether err has one of the reasons, as a call or as an operation spells it.
func hasReason(err error, reasons ...string) bool {
	var f *failure
	for _, reason := range reasons {
		if errors.As(err, &f) && strings.EqualFold(strings.ReplaceAll(f.reason, "_", ""), reason) {
			return true
		}
	}
	return false
}

func inOperation(err error) bool {
	var f *failure
	return errors.As(err, &f) && f.inOperation
}

func asFailure(err error) error {
	var refusal *googleapi.Error
	if errors.As(err, &refusal) && len(refusal.Errors) > 0 {
		return &failure{reason: refusal.Errors[0].Reason, message: refusal.Message}
	}
	return err
}

type write interface {
	Do(...googleapi.CallOption) (*compute.Operation, error)
}

// send makes a call, again while the network is busy, and waits for its operation. It returns the
// first reply. It takes no test's context, since clean-up runs after that has ended.
func (s *testRun) send(call write) (*compute.Operation, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	for {
		op, err := call.Do()
		err = asFailure(err)
		if err == nil {
			err = s.wait(ctx, op)
		}
		if !hasReason(err, "resourceNotReady") || ctx.Err() != nil {
			return op, err
		}
		time.Sleep(time.Second)
	}
}

func (s *testRun) do(call write) error {
	_, err := s.send(call)
	return err
}

func (s *testRun) wait(ctx context.Context, op *compute.Operation) (err error) {
	for op.Status != "DONE" {
		switch {
		case op.Zone != "":
			op, err = s.api.ZoneOperations.Wait(s.project, s.zone, op.Name).Context(ctx).Do()
		case op.Region != "":
			op, err = s.api.RegionOperations.Wait(s.project, s.region(), op.Name).Context(ctx).Do()
		default:
			op, err = s.api.GlobalOperations.Wait(s.project, op.Name).Context(ctx).Do()
		}
		if err != nil {
			return err
		}
	}
	if op.Error != nil && len(op.Error.Errors) > 0 {
		return &failure{op.Error.Errors[0].Code, op.Error.Errors[0].Message, true}
	}
	return nil
}

// prepare makes the run's network, and a subnetwork of the same name.
func (s *testRun) prepare() error {
	network := &compute.Network{Name: s.network(), ForceSendFields: []string{"AutoCreateSubnetworks"}}
	if err := s.do(s.api.Networks.Insert(s.project, network)); err != nil {
		return err
	}
	return s.addSubnetwork(s.network(), "10.77.0.0/24")
}

func (s *testRun) addSubnetwork(name, cidr string) error {
	return s.do(s.api.Subnetworks.Insert(s.project, s.region(),
		&compute.Subnetwork{Name: name, IpCidrRange: cidr, Network: "global/networks/" + s.network()}))
}

// A scope is one test's part of a testRun. Its methods end the test when they fail.
type scope struct {
	*testRun
	t     *testing.T
	names string // Every name in the scope starts with this.
}

// scope returns a scope whose resources are deleted when the test ends, so that few VMs run at once.
func (s *testRun) scope(t *testing.T, id string) scope {
	names := s.prefix() + id + "-"
	t.Cleanup(func() {
		if err := s.sweep(names); err != nil {
			t.Errorf("cleaning up: %v", err)
		}
	})
	return scope{s, t, names}
}

func (s scope) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// newVM describes the smallest VM, with no external address and no service account.
func (s scope) newVM(name string) *compute.Instance {
	labels := map[string]string{runLabel: s.run}
	return &compute.Instance{
		Name: s.names + name, MachineType: path.Join("zones", s.zone, "machineTypes", machineType), Labels: labels,
		Disks: []*compute.AttachedDisk{{Boot: true, AutoDelete: true,
			InitializeParams: &compute.AttachedDiskInitializeParams{SourceImage: image, Labels: labels}}},
		NetworkInterfaces: []*compute.NetworkInterface{{Subnetwork: s.regional("subnetworks", s.network())}},
	}
}

func (s scope) insert(vm *compute.Instance) *compute.InstancesInsertCall {
	return s.api.Instances.Insert(s.project, s.zone, vm)
}

func (s scope) create(vm *compute.Instance) *compute.Instance {
	s.t.Helper()
	s.must(s.do(s.insert(vm)))
	return s.get(vm.Name)
}

func (s scope) get(nameOrID string) *compute.Instance {
	s.t.Helper()
	vm, err := s.api.Instances.Get(s.project, s.zone, nameOrID).Do()
	s.must(err)
	return vm
}

// succeeded returns true for a success and false for one of the reasons. Any other error ends the test.
func (s scope) succeeded(err error, reasons ...string) bool {
	s.t.Helper()
	if err != nil && !hasReason(err, reasons...) {
		s.t.Fatalf("neither a success nor one of %v: %v", reasons, err)
	}
	return err == nil
}

func isNotFound(err error) bool {
	var refusal *googleapi.Error
	return errors.As(err, &refusal) && refusal.Code == http.StatusNotFound || hasReason(err, "notFound", "resourceNotFound")
}

// namesIn reads the names on a page of any list.
func namesIn(page any) (names []string, err error) {
	var list struct{ Items []struct{ Name string } }
	data, err := json.Marshal(page)
	err = errors.Join(err, json.Unmarshal(data, &list))
	if err != nil {
		return nil, fmt.Errorf("reading a list: %w", err)
	}
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names, nil
}
