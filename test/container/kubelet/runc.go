package kubelet

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/opencontainers/runtime-spec/specs-go"
	corev1 "k8s.io/api/core/v1"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

func (k *Kubelet) exec(input io.Reader, name string, args ...string) {
	k.T.Helper()
	command := exec.Command(name, args...)
	command.Stdin = input
	if output, err := command.CombinedOutput(); err != nil {
		k.T.Fatalf("%s %v: %v\n%s", name, args, err, output)
	}
}

// pull unpacks the released image into root, and returns its configuration.
func (k *Kubelet) pull(root string) imagev1.Config {
	t, folder := k.T, k.T.TempDir()
	k.exec(nil, "tar", "-C", folder, "-xf", k.Release.File("gce-actuator_"+Version+"_image.oci.tar"))
	archive := must(layout.ImageIndexFromPath(folder))(t)
	platforms := must(archive.ImageIndex(must(archive.IndexManifest())(t).Manifests[0].Digest))(t)
	built := must(platforms.Image(must(platforms.IndexManifest())(t).Manifests[0].Digest))(t)
	files := mutate.Extract(built)
	defer files.Close()
	k.Must(os.Mkdir(root, 0o755))
	k.exec(files, "tar", "-C", root, "-xf", "-")
	return must(built.ConfigFile())(t).Config
}

// A Container is the one container of a pod that runs our image.
type Container struct {
	*sandbox.Process
	kubelet *Kubelet
	spec    corev1.Container
	bundle  string
	// Sources has the test's own path for each path that is mounted in the container.
	Sources map[string]string
}

// Start does for a pod what the kubelet would. The pod shares the test's network.
func (k *Kubelet) Start(pod corev1.PodSpec) *Container {
	t := k.T
	t.Helper()
	index := slices.IndexFunc(pod.Containers, func(spec corev1.Container) bool { return spec.Image == Image })
	if index < 0 {
		t.Fatalf("no container runs %s", Image)
	}
	started := &Container{kubelet: k, spec: pod.Containers[index], bundle: t.TempDir(), Sources: map[string]string{}}
	config := k.pull(filepath.Join(started.bundle, "rootfs"))
	process, mounts := k.process(pod, started.spec, config), k.mounts(pod, started.spec)
	for _, mount := range mounts {
		started.Sources[mount.Destination] = mount.Source
	}
	security := started.spec.SecurityContext
	k.Must(os.WriteFile(filepath.Join(started.bundle, "config.json"), must(json.Marshal(specs.Spec{
		Version: "1.0.2",
		Process: process,
		Root:    &specs.Root{Path: "rootfs", Readonly: security != nil && isTrue(security.ReadOnlyRootFilesystem)},
		Mounts: append([]specs.Mount{
			{Destination: "/proc", Type: "proc", Source: "proc"}, {Destination: "/dev", Type: "tmpfs", Source: "tmpfs"},
		}, mounts...),
		Linux: &specs.Linux{
			Namespaces: []specs.LinuxNamespace{{Type: specs.PIDNamespace}, {Type: specs.MountNamespace}, {Type: specs.IPCNamespace}},
		},
	}))(t), 0o600))

	// With --rootless, runc does without cgroups if it may not write to them.
	runc := []string{"--root=" + filepath.Join(started.bundle, "state"), "--rootless=true"}
	name := started.spec.Name + "-" + filepath.Base(started.bundle)
	started.Process = must(k.StartProcess(name, k.Runc,
		append(runc, "run", "--no-new-keyring", "--bundle="+started.bundle, "--pid-file="+started.bundle+"/pid", name), nil))(t)
	t.Cleanup(func() {
		k.exec(nil, k.Runc, append(runc, "delete", "--force", name)...)
		<-started.Done()
		if t.Failed() {
			t.Logf("%s said:\n%s", name, k.LogTail(name, 15))
		}
		if refusal := regexp.MustCompile(`.*is forbidden: User.*`).FindString(k.Log(name)); refusal != "" {
			t.Errorf("%s needs more than its roles: %s", name, refusal)
		}
	})
	return started
}

// Await waits until check returns nil. It gives up once the container has ended or has refused the cloud's certificate.
func (c *Container) Await(what string, check func() error) {
	t := c.kubelet.T
	t.Helper()
	c.kubelet.Eventually(what, func() error {
		select {
		case <-c.Done():
			t.Fatalf("%s exited with status %d before %s", c.spec.Name, c.ExitCode(), what)
		case failure := <-c.kubelet.Refusals:
			t.Fatalf("%s does not trust the mounted bundle: %s", c.spec.Name, failure)
		default:
		}
		return check()
	})
}

// AwaitProbes waits until each of the container's probes passes within its own timeout.
func (c *Container) AwaitProbes() {
	c.kubelet.T.Helper()
	for _, probe := range []*corev1.Probe{c.spec.LivenessProbe, c.spec.ReadinessProbe} {
		port := slices.IndexFunc(c.spec.Ports, func(port corev1.ContainerPort) bool { return port.Name == probe.HTTPGet.Port.StrVal })
		address := fmt.Sprintf("http://127.0.0.1:%d%s", c.spec.Ports[port].ContainerPort, probe.HTTPGet.Path)
		kubelet := http.Client{Timeout: time.Duration(probe.TimeoutSeconds) * time.Second}
		c.Await("an answer from "+address, func() error {
			response, err := kubelet.Get(address)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if response.StatusCode != http.StatusOK {
				return fmt.Errorf("it is %s", response.Status)
			}
			return nil
		})
	}
}

// RequireNonRoot asks the kernel for the container's user.
func (c *Container) RequireNonRoot() {
	t := c.kubelet.T
	t.Helper()
	pid := must(strconv.Atoi(string(must(os.ReadFile(filepath.Join(c.bundle, "pid")))(t))))(t)
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))(t)
	if !regexp.MustCompile(`(?m)^Uid:(\t[1-9]\d*){4}$`).Match(status) {
		t.Errorf("%s runs as root:\n%s", c.spec.Name, status)
	}
}

// Stop ends the container as the kubelet would, and requires a clean exit.
func (c *Container) Stop() {
	c.kubelet.T.Helper()
	c.Terminate()
	c.AwaitExit()
}

// AwaitExit requires that the container ends, and cleanly.
func (c *Container) AwaitExit() {
	c.kubelet.T.Helper()
	select {
	case <-c.Done():
	case <-time.After(harness.Timeout):
		c.kubelet.T.Fatalf("%s still runs", c.spec.Name)
	}
	if status := c.ExitCode(); status != 0 {
		c.kubelet.T.Errorf("%s exited with status %d", c.spec.Name, status)
	}
}
