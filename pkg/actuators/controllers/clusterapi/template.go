package clusterapi

import (
	"cmp"
	"context"
	"strings"
	"time"

	"google.golang.org/api/compute/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/gceactuator/gce-actuator/pkg/actuators/model/capacity"
	"github.com/gceactuator/gce-actuator/pkg/actuators/model/machines"
	"github.com/gceactuator/gce-actuator/pkg/apis/condition"
	"github.com/gceactuator/gce-actuator/pkg/apis/gcpprovider"
	infrav1 "github.com/gceactuator/gce-actuator/pkg/apis/infrastructure/v1alpha1"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

// templates tells the autoscaler what a GCEMachineTemplate's Nodes would offer.
type templates struct {
	base
	catalogue lookups[hardwareQuestion, hardware]
}

type hardwareQuestion struct {
	machineType string
	// zones are joined by spaces. The first that has the type answers for all.
	zones string
	image gcpprovider.Image
}

type hardware struct {
	machineType *compute.MachineType
	imageGB     int64
}

func addTemplates(ctx context.Context, mgr manager.Manager, options Options) error {
	r := &templates{}
	r.catalogue = lookups[hardwareQuestion, hardware]{ctx: ctx, base: &r.base, kind: "GCEMachineTemplate", ask: askHardware}
	controller := setUp(&r.base, mgr, options, &infrav1.GCEMachineTemplate{})
	return r.followClusters(controller, func() client.ObjectList { return &infrav1.GCEMachineTemplateList{} }).Complete(r)
}

func askHardware(ctx context.Context, client *cloud.Client, project string, q hardwareQuestion) (found hardware, problem *condition.Problem) {
	for zone := range strings.FieldsSeq(q.zones) {
		var err error
		if found.machineType, err = client.MachineType(ctx, project, zone, q.machineType); err == nil {
			break
		}
		if problem = catalogueProblem("machineType", err); problem.Reason != condition.ReasonRequestRefused {
			break
		}
	}
	if found.machineType == nil {
		return found, problem
	}
	if q.image.Name != "" {
		// Scaling from zero works without the disk's size.
		if image, err := client.Image(ctx, cmp.Or(q.image.Project, project), q.image.Name, q.image.Family); err == nil {
			found.imageGB = image.DiskSizeGb
		}
	}
	return found, nil
}

func (r *templates) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var object infrav1.GCEMachineTemplate
	if ours, err := r.load(ctx, request.NamespacedName, &object); !ours {
		r.catalogue.forget(request.NamespacedName)
		return finish(0, err)
	}
	return finish(r.reconcile(ctx, &object))
}

func (r *templates) reconcile(ctx context.Context, object *infrav1.GCEMachineTemplate) (time.Duration, error) {
	name, machine := client.ObjectKeyFromObject(object), &object.Spec.Template.Spec
	home, err := r.findHome(ctx, name.Namespace, cmp.Or(ownerName(object, clusterv1.ClusterKind), object.Labels[clusterv1.ClusterNameLabel]))
	if err != nil || isPaused(home.cluster, object) {
		r.catalogue.forget(name)
		return 0, err
	}
	next := object.DeepCopy()
	report := func(problem *condition.Problem) error {
		return r.publish(ctx, object, next, &next.Status.Conditions, conditionOf(conditionCapacityKnown, problem, reasonKnown))
	}

	zones := home.zones()
	if machine.Zone != "" {
		zones = []string{machine.Zone}
	}
	if len(zones) == 0 || !home.complete && machine.CredentialsSecret == nil {
		r.catalogue.forget(name)
		if left := graceLeft(object); left > 0 {
			return left, nil
		}
		return 0, report(condition.Problemf(reasonWaitingForCluster, "The zones and credentials come from a Cluster, once one with failure domains uses this template."))
	}
	spec, findings := machines.Resolve(machine, machines.Placement{Cluster: home.defaults, DefaultZone: zones[0]})
	if faults := findings.Errors(); len(faults) > 0 {
		r.catalogue.forget(name)
		return 0, report(condition.Problemf(condition.ReasonInvalidSpec, "%s", faults))
	}

	question := hardwareQuestion{machineType: spec.MachineType, zones: strings.Join(zones, " "), image: capacity.SizingImage(spec)}
	found, err := r.catalogue.get(ctx, name, secretName(cmp.Or(machine.CredentialsSecret, home.defaults.CredentialsSecret)), spec.ProjectID, question)
	if found == nil {
		return 0, err
	}
	// What was known stays through a fault: without it the autoscaler would ignore an empty group.
	if found.problem == nil {
		node := capacity.Of(spec, found.value.machineType, found.value.imageGB)
		next.Status.Capacity = resourcesOf(node)
		next.Status.NodeInfo = infrav1.NodeInfo{Architecture: node.Architecture, OperatingSystem: cmp.Or(machine.OperatingSystem, infrav1.Linux)}
	}
	return 0, report(found.problem)
}

func resourcesOf(node capacity.Node) corev1.ResourceList {
	resources := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewQuantity(node.CPUs, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(node.MemoryMiB<<20, resource.BinarySI),
	}
	if node.GPUs > 0 {
		resources[capacity.GPUResource] = *resource.NewQuantity(node.GPUs, resource.DecimalSI)
	}
	if node.DiskGiB > 0 {
		resources[corev1.ResourceEphemeralStorage] = *resource.NewQuantity(node.DiskGiB<<30, resource.BinarySI)
	}
	return resources
}
