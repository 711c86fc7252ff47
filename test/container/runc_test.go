//go:build container

package container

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

func (c *cluster) exec(input io.Reader, name string, args ...string) {
	c.T.Helper()
	command := exec.Command(name, args...)
	command.Stdin = input
	if output, err := command.CombinedOutput(); err != nil {
		c.T.Fatalf("%s %v: %v\n%s", name, args, err, output)
	}
}

// pull unpacks the released image into root, and returns its configuration.
func (c *cluster) pull(root string) imagev1.Config {
	t, folder := c.T, c.T.TempDir()
	c.exec(nil, "tar", "-C", folder, "-xf", released("gce-actuator_"+version+"_image.oci.tar"))
	archive := must(layout.ImageIndexFromPath(folder))(t)
	platforms := must(archive.ImageIndex(must(archive.IndexManifest())(t).Manifests[0].Digest))(t)
	built := must(platforms.Image(must(platforms.IndexManifest())(t).Manifests[0].Digest))(t)
	files := mutate.Extract(built)
	defer files.Close()
	c.Must(os.Mkdir(root, 0o755))
	c.exec(files, "tar", "-C", root, "-xf", "-")
	return must(built.ConfigFile())(t).Config
}

// A container is the one container of a pod that runs our image.
type container struct {
	*sandbox.Process
	cluster *cluster
	spec    corev1.Container
	bundle  string
	// sources has the test's own path for each path that is mounted in the container.
	sources map[string]string
}

// start does for a pod what the kubelet would. The pod shares the test's network.
func (c *cluster) start(pod corev1.PodSpec) *container {
	t := c.T
	t.Helper()
	index := slices.IndexFunc(pod.Containers, func(spec corev1.Container) bool { return spec.Image == image })
	if index < 0 {
		t.Fatalf("no container runs %s", image)
	}
	started := &container{cluster: c, spec: pod.Containers[index], bundle: t.TempDir(), sources: map[string]string{}}
	config := c.pull(filepath.Join(started.bundle, "rootfs"))
	process, mounts := c.process(pod, started.spec, config), c.mounts(pod, started.spec)
	for _, mount := range mounts {
		started.sources[mount.Destination] = mount.Source
	}
	security := started.spec.SecurityContext
	c.Must(os.WriteFile(filepath.Join(started.bundle, "config.json"), must(json.Marshal(specs.Spec{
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
	started.Process = must(c.StartProcess(name, "runc",
		append(runc, "run", "--no-new-keyring", "--bundle="+started.bundle, "--pid-file="+started.bundle+"/pid", name), nil))(t)
	t.Cleanup(func() {
		c.exec(nil, "runc", append(runc, "delete", "--force", name)...)
		<-started.Done()
		if t.Failed() {
			t.Logf("%s said:\n%s", name, c.LogTail(name, 15))
		}
		if refusal := regexp.MustCompile(`.*is forbidden: User.*`).FindString(c.Log(name)); refusal != "" {
			t.Errorf("%s needs more than its roles: %s", name, refusal)
		}
	})
	return started
}

// await waits until check returns nil. It gives up once the container has ended or has refused the cloud's certificate.
func (c *container) await(what string, check func() error) {
	t := c.cluster.T
	t.Helper()
	c.cluster.Eventually(what, func() error {
		select {
		case <-c.Done():
			t.Fatalf("%s exited with status %d before %s", c.spec.Name, c.ExitCode(), what)
		case failure := <-c.cluster.google.refusals:
			t.Fatalf("%s does not trust the mounted bundle: %s", c.spec.Name, failure)
		default:
		}
		return check()
	})
}

// awaitProbes waits until each of the container's probes passes within its own timeout.
func (c *container) awaitProbes() {
	c.cluster.T.Helper()
	for _, probe := range []*corev1.Probe{c.spec.LivenessProbe, c.spec.ReadinessProbe} {
		port := slices.IndexFunc(c.spec.Ports, func(port corev1.ContainerPort) bool { return port.Name == probe.HTTPGet.Port.StrVal })
		address := fmt.Sprintf("http://127.0.0.1:%d%s", c.spec.Ports[port].ContainerPort, probe.HTTPGet.Path)
		kubelet := http.Client{Timeout: time.Duration(probe.TimeoutSeconds) * time.Second}
		c.await("an answer from "+address, func() error {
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

// requireNonRoot asks the kernel for the container's user.
func (c *container) requireNonRoot() {
	t := c.cluster.T
	t.Helper()
	pid := must(strconv.Atoi(string(must(os.ReadFile(filepath.Join(c.bundle, "pid")))(t))))(t)
	status := must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))(t)
	if !regexp.MustCompile(`(?m)^Uid:(\t[1-9]\d*){4}$`).Match(status) {
		t.Errorf("%s runs as root:\n%s", c.spec.Name, status)
	}
}

// stop ends the container as the kubelet would, and requires a clean exit.
func (c *container) stop() {
	c.cluster.T.Helper()
	c.Terminate()
	c.awaitExit()
}

func (c *container) awaitExit() {
	c.cluster.T.Helper()
	select {
	case <-c.Done():
	case <-time.After(harness.Timeout):
		c.cluster.T.Fatalf("%s still runs", c.spec.Name)
	}
	if status := c.ExitCode(); status != 0 {
		c.cluster.T.Errorf("%s exited with status %d", c.spec.Name, status)
	}
}
