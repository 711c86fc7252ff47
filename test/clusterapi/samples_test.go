package clusterapi

import (
	"bufio"
	"bytes"
	"fmt"
	"net/netip"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/option"

	"github.com/gceactuator/gce-actuator/internal/sandbox"
	"github.com/gceactuator/gce-actuator/test/harness"
)

// poolsScript applies the pools of both APIs as a user does. It prints facts, one a line, and keeps the sandbox until its input ends.
const poolsScript = `
	kubectl apply --filename=config/clusterapi/samples/sandbox.yaml >&2
	for pool in database dual-stack flex-start; do
		kubectl apply --filename=config/samples/machines/$pool.yaml --filename=config/clusterapi/samples/$pool.yaml >&2
	done
	for kind in machinesets.machine.openshift.io machinedeployments; do
		kubectl wait $kind demo-database demo-flex-start --for=jsonpath='{.status.readyReplicas}'=1 --timeout=2m >&2
		kubectl wait $kind demo-dual-stack --for=jsonpath='{.status.readyReplicas}'=2 --timeout=2m >&2
	done
	each() { kubectl get "$1" --output=jsonpath="{range .items[*]}$2/{.metadata.name} $3{'\n'}{end}"; }
	each machines.machine.openshift.io addresses '{.status.addresses[*].address}'
	each machines.cluster.x-k8s.io addresses '{.status.addresses[*].address}'
	each nodes node '{.status.capacity.cpu}'
	each machinesets.machine.openshift.io set '{.metadata.annotations.machine\.openshift\.io/vCPU}'
	each gcemachinetemplates template '{.status.capacity.cpu}'
	echo "cloud $GCE_EMULATOR_URL"
	cat`

// runPools returns the script's facts, by their first word.
func runPools(t *testing.T) map[string]string {
	var log bytes.Buffer
	command := exec.Command(harness.Binary(t, "gcectl"), "sandbox", "--cluster-api", "--", "sh", "-ec", poolsScript)
	command.Dir, command.Stderr = harness.Root(), &log
	input, _ := command.StdinPipe() // Start reports what could go wrong with these.
	output, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		input.Close()
		if err := command.Wait(); err != nil || t.Failed() {
			t.Errorf("%v\n%s", err, &log)
		}
	})
	facts := map[string]string{}
	for lines := bufio.NewScanner(output); facts["cloud"] == ""; {
		if !lines.Scan() {
			t.Fatal("the script has ended early")
		}
		key, value, _ := strings.Cut(lines.Text(), " ")
		facts[key] = value
	}
	return facts
}

func TestThePoolsOfBothAPIsRunInTheSandbox(t *testing.T) {
	harness.SkipIfShort(t)
	t.Parallel()
	facts := runPools(t)
	cloud, err := compute.NewService(t.Context(), option.WithEndpoint(facts["cloud"]+"/compute/v1/"), option.WithoutAuthentication())
	if err != nil {
		t.Fatal(err)
	}
	vms, err := cloud.Instances.List(sandbox.Project, harness.Zone).Do()
	if err != nil {
		t.Fatal(err)
	}
	equal := func(what, want string, got ...any) {
		if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
			t.Errorf("%s: got %s, want %s", what, text, want)
		}
	}
	equal("the autoscaler's CPUs under each API", "22 22", facts["set/demo-database"], facts["template/demo-database"])

	var databases, queued int
	podRanges := map[string]bool{}
	for _, vm := range vms.Items {
		switch nic, run := vm.NetworkInterfaces[0], vm.Scheduling; {
		case strings.HasPrefix(vm.Name, "demo-database-") && len(vm.Disks) == 2:
			databases++
			disk, err := cloud.Disks.Get(sandbox.Project, harness.Zone, path.Base(vm.Disks[1].Source)).Do()
			if err != nil {
				t.Fatal(err)
			}
			equal(vm.Name+"'s disk", "hyperdisk-balanced 1000 20000 600",
				path.Base(disk.Type), disk.SizeGb, disk.ProvisionedIops, disk.ProvisionedThroughput)
			equal(vm.Name+"'s Node's CPUs", "22", nodeCPUs(facts, vm.Name))
		case strings.HasPrefix(vm.Name, "demo-dual-stack-") && len(nic.AliasIpRanges) == 1:
			alias := nic.AliasIpRanges[0]
			podRanges[alias.IpCidrRange] = true
			equal(vm.Name+"'s alias", "pods 24", alias.SubnetworkRangeName, netip.MustParsePrefix(alias.IpCidrRange).Bits())
			shown := strings.Fields(facts["addresses/"+vm.Name])
			for _, address := range []string{nic.NetworkIP, nic.Ipv6Address} {
				if ip, err := netip.ParseAddr(address); err != nil || !slices.Contains(shown, ip.String()) {
					t.Errorf("%s: the Machine shows %v, without %q", vm.Name, shown, address)
				}
			}
		case strings.HasPrefix(vm.Name, "demo-flex-start-") && run.MaxRunDuration != nil:
			queued++
			equal(vm.Name+"'s scheduling", "FLEX_START 86400 DELETE",
				run.ProvisioningModel, run.MaxRunDuration.Seconds, run.InstanceTerminationAction)
		}
	}
	equal("the VMs: all, databases, with a range of their own, flex-start", "8 2 4 2", len(vms.Items), databases, len(podRanges), queued)
}

// nodeCPUs finds a Node by its VM's name or by its host name.
func nodeCPUs(facts map[string]string, vm string) string {
	for key, cpus := range facts {
		if name, _, _ := strings.Cut(key, "."); name == "node/"+vm {
			return cpus
		}
	}
	return "no Node"
}
