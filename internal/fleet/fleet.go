// Package fleet reads a cluster's Machines, their sets, their companions and their GCEClusters into one model,
// whichever API they come from. gcectl and the controller's metrics share it.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/kinds"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
)

// A Kind is one kind of object that Read knows.
type Kind struct {
	Object client.Object
	list   runtime.Object
}

// The kinds, by API.
var (
	MachineAPI = []Kind{
		{&machinev1.Machine{}, &machinev1.MachineList{}},
		{&machinev1.MachineSet{}, &machinev1.MachineSetList{}},
	}
	GCEClusters = []Kind{{&infrav1.GCECluster{}, &infrav1.GCEClusterList{}}}
	ClusterAPI  = []Kind{
		{&infrav1.GCEMachine{}, &infrav1.GCEMachineList{}},
		GCEClusters[0],
		{&clusterv1.Machine{}, &clusterv1.MachineList{}},
	}
	// ClusterAPISets is separate because the controller has no permission to read them.
	ClusterAPISets = []Kind{
		{&clusterv1.MachineDeployment{}, &clusterv1.MachineDeploymentList{}},
		{&clusterv1.MachineSet{}, &clusterv1.MachineSetList{}},
	}
	Companions   = companionKinds()
	MachineKinds = slices.Concat(MachineAPI, ClusterAPI)
	AllKinds     = slices.Concat(MachineKinds, ClusterAPISets, Companions)
)

// AddToScheme registers all kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	builder := runtime.NewSchemeBuilder(kinds.AddToScheme, machinev1.Install, clusterv1.AddToScheme, infrav1.AddToScheme)
	return builder.AddToScheme(scheme)
}

// Fleet is a cluster at one moment. It may share memory with a cache, so it must not be modified.
type Fleet struct {
	Sets       []*Set
	Machines   []*Machine
	Companions []*Companion
	Clusters   []*Cluster
	// Kinds are those that could be read. Forbidden holds the errors for the installed kinds that could not.
	Kinds     []Kind
	Forbidden []error

	byClusterName map[types.NamespacedName]*Cluster
}

// Ref names an object.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (r Ref) String() string { return r.Kind + "/" + r.Name }

// Compare orders by namespace, kind and name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, other.Namespace), cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Name, other.Name))
}

// Object holds what the objects of all kinds have in common.
type Object struct {
	Ref
	UID        types.UID
	Labels     map[string]string
	Finalizers []string
	Created    time.Time
	// Deleted is zero unless the object is being deleted.
	Deleted time.Time
}

func objectOf(kind string, from client.Object) Object {
	object := Object{
		Ref: Ref{kind, from.GetNamespace(), from.GetName()},
		UID: from.GetUID(), Labels: from.GetLabels(), Finalizers: from.GetFinalizers(), Created: from.GetCreationTimestamp().Time,
	}
	if deleted := from.GetDeletionTimestamp(); deleted != nil {
		object.Deleted = deleted.Time
	}
	return object
}

// Deleting reports whether the object is being deleted.
func (o *Object) Deleting() bool { return !o.Deleted.IsZero() }

// Condition is a condition of any API.
type Condition struct {
	Type, Status, Reason, Message string
	Since                         time.Time
}

// Read lists the given kinds, and skips those that are not installed. An empty namespace means all namespaces.
func Read(ctx context.Context, reader client.Reader, namespace string, kinds []Kind) (*Fleet, error) {
	fleet := &Fleet{}
	var objects []runtime.Object
	for _, kind := range kinds {
		list := kind.list.DeepCopyObject().(client.ObjectList)
		switch err := reader.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy); {
		case meta.IsNoMatchError(err), apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err):
			fleet.Forbidden = append(fleet.Forbidden, err)
		case err != nil:
			return nil, fmt.Errorf("reading the cluster: %w", err)
		default:
			items, err := meta.ExtractList(list)
			if err != nil {
				return nil, err
			}
			objects, fleet.Kinds = append(objects, items...), append(fleet.Kinds, kind)
		}
	}
	fleet.add(objects)
	fleet.workOutConditions(ctx, reader)
	return fleet, nil
}

func (f *Fleet) add(objects []runtime.Object) {
	f.addMachineAPI(objects)
	f.addClusterAPI(objects)
	f.addCompanions(objects)
	slices.SortFunc(f.Sets, func(a, b *Set) int { return a.Compare(b.Ref) })
	slices.SortFunc(f.Machines, func(a, b *Machine) int { return a.Compare(b.Ref) })
	slices.SortFunc(f.Clusters, func(a, b *Cluster) int { return a.Compare(b.Ref) })
	slices.SortFunc(f.Companions, func(a, b *Companion) int { return a.Compare(b.Ref) })
	f.joinSets()
}

func ofType[T runtime.Object](objects []runtime.Object) []T {
	var typed []T
	for _, object := range objects {
		if match, ok := object.(T); ok {
			typed = append(typed, match)
		}
	}
	return typed
}
