package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	machinev1 "github.com/openshift/api/machine/v1beta1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// rolloutShare is both the set's maxSurge and the share of its pods that their disruption budget lets be down.
const rolloutShare = 10

// rolloutRun has a whole sandbox, since a rollout depends on the MachineSet controller, the scheduler and the budget's controller.
type rolloutRun struct {
	*sandbox.Sandbox
	set *machinev1.MachineSet
	web *appsv1.Deployment
}

func rolloutScenario(ctx context.Context, s settings) (err error) {
	nodes := cmp.Or(s.size, 200)
	fmt.Printf("\n## gce-actuator: a rollout of %d Nodes with %d pods each, maxSurge=%d%%\n\n", nodes, podsPerNode, rolloutShare)
	box, err := sandbox.Start(ctx, sandbox.Options{Cloud: emulator.Config{Latencies: latencies}, CRDs: machines.crds, Workloads: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, box.Stop()) }()
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	r := &rolloutRun{Sandbox: box}
	if err := r.prepare(ctx, s.controller, int32(nodes)); err != nil {
		return err
	}

	endWatch, err := harness.WatchNodes(ctx, box.Client, nil)
	if err != nil {
		return err
	}
	callsBefore, start := box.Cloud.Calls(project).Total(), time.Now()
	if err := r.roll(ctx); err != nil {
		return fmt.Errorf("%w\nThe set says: %v", err, r.set.Status.Conditions)
	}
	took := time.Since(start)
	seen, err := endWatch()
	if err != nil {
		return err
	}

	surge := (nodes*rolloutShare + 99) / 100
	waves := time.Duration((nodes + surge - 1) / surge)
	least := waves * (latencies.Insert + latencies.Boot + podStopTime + latencies.Delete)
	fmt.Printf("It took %.1f s, %.2f times the %.1f s that %d rounds of boot, drain and deletion need, and %.1f calls for each Node.\n",
		took.Seconds(), took.Seconds()/least.Seconds(), least.Seconds(), waves,
		float64(box.Cloud.Calls(project).Total()-callsBefore)/float64(nodes))
	fmt.Printf("At least %d Nodes served at every moment, and at most %d existed.\n", seen.FewestServing, seen.Most)
	if seen.FewestServing < nodes || seen.Most > nodes+surge {
		return errors.New("the rollout has broken its budget")
	}
	return nil
}

// prepare returns once the set's Nodes run their pods.
func (r *rolloutRun) prepare(ctx context.Context, controller string, nodes int32) error {
	if !r.RunsWorkloads {
		return errors.New("it needs kube-scheduler and kube-controller-manager")
	}
	binary, err := filepath.Abs(controller)
	if err != nil {
		return err
	}
	if err := r.CreateNamespace(ctx, namespace, project); err != nil {
		return err
	}
	for name, controllers := range map[string]string{controllerLog: "machine,machineset", "peers": "machineset-replicas,nodelink"} {
		flags := []string{"--controllers=" + controllers, "--max-concurrent-reconciles=10", "--inventory-period=30s"}
		if _, err := r.StartController(ctx, name, r.Kubeconfig, []string{binary}, flags...); err != nil {
			return err
		}
	}

	r.set = (&harness.Project{Namespace: namespace}).MachineSet("workers", nodes)
	r.set.Annotations = map[string]string{"gce-actuator.dev/rollout": fmt.Sprintf("maxSurge=%d%%,maxUnavailable=0", rolloutShare)}
	if err := r.Client.Create(ctx, r.set); err != nil {
		return err
	}
	if err := r.await(ctx, r.set, func() bool { return r.set.Status.ReadyReplicas == nodes }); err != nil {
		return err
	}

	meta := metav1.ObjectMeta{Namespace: namespace, Name: "web", Labels: map[string]string{"app": "web"}}
	selector := &metav1.LabelSelector{MatchLabels: meta.Labels}
	container := corev1.Container{
		Name: "main", Image: "none",
		// A Node has room for just podsPerNode of these.
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1200m")}},
		Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: int64(podStopTime.Seconds())}}},
	}
	r.web = &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: new(nodes * podsPerNode), Selector: selector,
		Template: corev1.PodTemplateSpec{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{container}}},
	}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: policyv1.PodDisruptionBudgetSpec{
		Selector: selector, MaxUnavailable: new(intstr.FromString(fmt.Sprint(rolloutShare, "%"))),
	}}
	if err := errors.Join(r.Client.Create(ctx, r.web), r.Client.Create(ctx, budget)); err != nil {
		return err
	}
	return r.await(ctx, budget, func() bool { return budget.Status.CurrentHealthy == *r.web.Spec.Replicas })
}

// roll gives the set a new image, and returns once the cloud has only VMs of that, and every pod runs again.
func (r *rolloutRun) roll(ctx context.Context) error {
	old := map[string]bool{}
	for _, vm := range r.Cloud.VMs(project) {
		old[vm.Name] = true
	}
	patch := client.MergeFrom(r.set.DeepCopy())
	r.set.Spec.Template.Spec.ProviderSpec = harness.Encode(harness.NewSpec(func(spec *harness.Spec) {
		spec.Disks[0].Image = "projects/rhcos-cloud/global/images/rhcos-10-gcp-x86-64"
	}))
	if err := r.Client.Patch(ctx, r.set, patch); err != nil {
		return err
	}
	err := r.await(ctx, r.set, func() bool {
		vms := r.Cloud.VMs(project)
		for _, vm := range vms {
			if old[vm.Name] {
				return false
			}
		}
		for _, condition := range r.set.Status.Conditions {
			if condition.Reason == "RolloutComplete" {
				return len(vms) == len(old)
			}
		}
		return false
	})
	if err != nil {
		return err
	}
	return r.await(ctx, r.web, func() bool { return r.web.Status.ReadyReplicas == *r.web.Spec.Replicas })
}

func (r *rolloutRun) await(ctx context.Context, object client.Object, reached func() bool) error {
	return wait.PollUntilContextCancel(ctx, samplePeriod, true, func(ctx context.Context) (bool, error) {
		err := r.Client.Get(ctx, client.ObjectKeyFromObject(object), object)
		return err == nil && reached(), err
	})
}
