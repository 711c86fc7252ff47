package kubelet

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	imagev1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/runtime-spec/specs-go"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/test/harness"
)

func isTrue(flag *bool) bool { return ptr.Deref(flag, false) }

// defaultCapabilities are those that CRI-O gives a container.
var defaultCapabilities = []corev1.Capability{
	"CHOWN", "DAC_OVERRIDE", "FSETID", "FOWNER", "SETGID", "SETUID", "SETPCAP", "NET_BIND_SERVICE", "KILL",
}

// process works out a container's command, environment, user and capabilities.
func (k *Kubelet) process(pod corev1.PodSpec, spec corev1.Container, config imagev1.Config) *specs.Process {
	t := k.T
	t.Helper()
	api := must(url.Parse(k.Config.Host))(t)
	process := &specs.Process{Cwd: "/", Args: slices.Concat(spec.Command, spec.Args), Env: append(config.Env,
		"KUBERNETES_SERVICE_HOST="+api.Hostname(), "KUBERNETES_SERVICE_PORT="+api.Port(),
		"GCE_METADATA_HOST="+emulator.MetadataHost(k.CloudURL, k.ID, harness.Zone, k.VMName),
	)}
	fields := map[string]string{"spec.nodeName": k.Node, "metadata.namespace": k.Namespace}
	for _, variable := range spec.Env {
		if from := variable.ValueFrom; from != nil {
			variable.Value = fields[from.FieldRef.FieldPath]
		}
		process.Env = append(process.Env, variable.Name+"="+variable.Value)
		for i, arg := range process.Args {
			process.Args[i] = strings.ReplaceAll(arg, "$("+variable.Name+")", variable.Value)
		}
	}

	shared, own := ptr.Deref(pod.SecurityContext, corev1.PodSecurityContext{}), ptr.Deref(spec.SecurityContext, corev1.SecurityContext{})
	imageUser, _, _ := strings.Cut(config.User, ":")
	user := ptr.Deref(cmp.Or(own.RunAsUser, shared.RunAsUser), must(strconv.ParseInt(cmp.Or(imageUser, "0"), 10, 64))(t))
	if user == 0 && isTrue(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot)) {
		t.Fatalf("%s has runAsNonRoot, and would run as root", spec.Name)
	}
	process.User = specs.User{UID: uint32(user), GID: uint32(ptr.Deref(cmp.Or(own.RunAsGroup, shared.RunAsGroup), 0))}
	process.NoNewPrivileges = !ptr.Deref(own.AllowPrivilegeEscalation, true)
	var kept []string
	dropped := ptr.Deref(own.Capabilities, corev1.Capabilities{}).Drop
	for _, capability := range defaultCapabilities {
		if !slices.Contains(dropped, capability) && !slices.Contains(dropped, "ALL") {
			kept = append(kept, "CAP_"+string(capability))
		}
	}
	process.Capabilities = &specs.LinuxCapabilities{Bounding: kept, Effective: kept, Permitted: kept}
	return process
}

// mounts prepares the volumes that a container mounts, and those that the kubelet adds.
func (k *Kubelet) mounts(pod corev1.PodSpec, spec corev1.Container) []specs.Mount {
	bind := func(source, destination string) specs.Mount {
		return specs.Mount{Source: source, Destination: destination, Type: "bind", Options: []string{"rbind", "ro"}}
	}
	// Nothing listens at this address, so a call that skips the proxy fails.
	hosts := k.publish(0o644, map[string]string{"hosts": "127.0.0.1 localhost " + strings.Join(k.BlockedHosts, " ") + "\n"})
	mounts := []specs.Mount{bind(filepath.Join(hosts, "hosts"), "/etc/hosts")}
	if ptr.Deref(pod.AutomountServiceAccountToken, true) {
		files := map[string]string{"token": k.token(pod), "ca.crt": string(k.Config.CAData), "namespace": k.Namespace}
		mounts = append(mounts, bind(k.publish(0o644, files), "/var/run/secrets/kubernetes.io/serviceaccount"))
	}
	for _, mount := range spec.VolumeMounts {
		volume := pod.Volumes[slices.IndexFunc(pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })]
		mounts = append(mounts, bind(k.source(pod, volume), mount.MountPath))
	}
	return mounts
}

// source returns the folder or file that holds a volume.
func (k *Kubelet) source(pod corev1.PodSpec, volume corev1.Volume) string {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: k.Namespace, Name: name} }
	files := map[string]string{}
	switch {
	case volume.HostPath != nil:
		return filepath.Join(k.NodeRoot, volume.HostPath.Path)
	case volume.ConfigMap != nil:
		object := &corev1.ConfigMap{ObjectMeta: named(volume.ConfigMap.Name)}
		k.Must(k.Get(object))
		for _, item := range volume.ConfigMap.Items {
			files[item.Path] = object.Data[item.Key]
		}
		return k.publish(*volume.ConfigMap.DefaultMode, files)
	case volume.Secret != nil:
		// These hold serving certificates, which the controller has no use for.
		return k.publish(*volume.Secret.DefaultMode, files)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			files[source.ServiceAccountToken.Path] = k.token(pod, source.ServiceAccountToken.Audience)
		}
		return k.publish(*volume.Projected.DefaultMode, files)
	}
	k.T.Fatalf("volume %s is of a kind that these tests cannot mount", volume.Name)
	return ""
}

// publish lays files out as the kubelet does: each name is a link into a hidden folder.
func (k *Kubelet) publish(mode int32, files map[string]string) string {
	folder := filepath.Join(k.T.TempDir(), "volume")
	k.Must(os.MkdirAll(filepath.Join(folder, "..1"), 0o755))
	k.Must(os.Symlink("..1", filepath.Join(folder, "..data")))
	for name, text := range files {
		k.Must(os.WriteFile(filepath.Join(folder, "..1", name), []byte(text), os.FileMode(mode)))
		k.Must(os.Symlink(filepath.Join("..data", name), filepath.Join(folder, name)))
	}
	return folder
}

// token returns a token of the pod's service account, which is bound to the pod's Node.
func (k *Kubelet) token(pod corev1.PodSpec, audiences ...string) string {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: k.Namespace, Name: pod.ServiceAccountName}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	if k.Node != "" {
		request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Node", Name: k.Node}
	}
	k.Must(k.Client.SubResource("token").Create(k.Context(), account, request))
	return request.Status.Token
}
