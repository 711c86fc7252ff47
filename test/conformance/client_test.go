//go:build conformance

package conformance

import (
	"path"
	"testing"

	"google.golang.org/api/compute/v1"

	"github.com/gceactuator/gce-actuator/internal/emulator"
	"github.com/gceactuator/gce-actuator/test/harness"
)

const (
	inZone   = " --zone=" + harness.Zone
	inRegion = " --region=" + harness.Region
)

func TestInstances(t *testing.T) {
	t.Parallel()
	g := newGcloud(t)
	for name, zone := range map[string]string{"web-far": "europe-west1-b", "db": harness.Zone} {
		vm := emulator.Foreign{Project: g.project, Zone: zone, Name: name, Labels: map[string]string{"team": "other"}}
		if err := env.Cloud.Seed(vm); err != nil {
			t.Fatal(err)
		}
	}
	g.run("instances create web --machine-type=e2-small --image-family=debian-12 --image-project=debian-cloud" +
		" --boot-disk-type=pd-balanced --labels=team=web,old=yes --tags=http --metadata=role=web --deletion-protection" + inZone)
	g.lists("instances list", "labels.team=web AND status=RUNNING", "web")
	g.lists("instances list", "name~^web", "web", "web-far")
	g.lists("instances list --zones="+harness.Zone, "labels.team=other", "db")
	g.refused("instances delete web"+inZone, "protected against deletion")

	g.run("instances update web --update-labels=tier=front --remove-labels=old --no-deletion-protection" + inZone)
	g.run("instances add-tags web --tags=https" + inZone)
	g.run("instances add-metadata web --metadata=role=proxy" + inZone)
	g.run("instances stop web" + inZone)
	vm := read[compute.Instance](g, "instances describe web"+inZone)
	g.equal("the machine type", path.Base(vm.MachineType), "e2-small")
	g.equal("the labels", vm.Labels, map[string]string{"team": "web", "tier": "front"})
	g.equal("the tags", vm.Tags.Items, []string{"http", "https"})
	g.equal("the metadata", *vm.Metadata.Items[0].Value, "proxy")
	g.equal("the status", vm.Status, "TERMINATED")

	g.run("instances delete web" + inZone)
	g.refused("instances describe web"+inZone, "was not found")
	g.equal("the number of disks", len(env.Cloud.Disks(g.project)), 0)
}

func TestCatalogue(t *testing.T) {
	t.Parallel()
	g := newGcloud(t)
	if err := env.Cloud.Add("projects/" + g.project + "/global/images/linux-arm64"); err != nil {
		t.Fatal(err)
	}
	g.lists("images list --no-standard-images", "architecture=ARM64", "linux-arm64")
	g.lists("disk-types list --zones="+harness.Zone, "name~ssd$", "local-ssd", "pd-ssd")
}

func TestAddresses(t *testing.T) {
	t.Parallel()
	g := newGcloud(t)
	g.run("addresses create egress" + inRegion)
	g.run("addresses create ingress --global")
	g.run("addresses create inside --subnet=workers --addresses=10.128.0.9" + inRegion)
	g.refused("addresses create egress"+inRegion, "already exists")
	g.lists("addresses list", "addressType=EXTERNAL", "egress", "ingress")
	g.lists("addresses list --regions="+harness.Region, "address=10.128.0.9", "inside")

	g.run("addresses update egress --update-labels=role=egress" + inRegion)
	address := read[compute.Address](g, "addresses describe egress"+inRegion)
	g.equal("the labels", address.Labels, map[string]string{"role": "egress"})
	g.equal("the status", address.Status, "RESERVED")

	g.run("addresses delete egress" + inRegion)
	g.run("addresses delete ingress --global")
	g.equal("the number of addresses", len(env.Cloud.Addresses(g.project)), 1)
}

func TestSubnetworks(t *testing.T) {
	t.Parallel()
	g := newGcloud(t)
	g.run("networks subnets create nodes --network=main --range=10.1.0.0/24 --secondary-range=old=10.2.0.0/20" + inRegion)
	g.run("networks subnets create proxies --network=main --range=10.9.0.0/24 --purpose=REGIONAL_MANAGED_PROXY --role=ACTIVE" + inRegion)
	g.lists("networks subnets list", "purpose=PRIVATE", "nodes")

	for _, change := range []string{
		"--enable-private-ip-google-access", "--add-secondary-ranges=pods=10.3.0.0/20", "--remove-secondary-ranges=old",
		"--enable-flow-logs --logging-flow-sampling=0.25",
	} {
		g.run("networks subnets update nodes " + change + inRegion)
	}
	g.run("networks subnets expand-ip-range nodes --prefix-length=22" + inRegion)
	subnet := read[compute.Subnetwork](g, "networks subnets describe nodes"+inRegion)
	if len(subnet.SecondaryIpRanges) != 1 || subnet.LogConfig == nil {
		t.Fatalf("the subnetwork is %+v, want one secondary range and flow logs", subnet)
	}
	g.equal("the ranges", []string{subnet.IpCidrRange, subnet.SecondaryIpRanges[0].IpCidrRange}, "[10.1.0.0/22 10.3.0.0/20]")
	g.equal("Google access", subnet.PrivateIpGoogleAccess, true)
	g.equal("the flow logs", []any{subnet.LogConfig.Enable, subnet.LogConfig.FlowSampling}, "[true 0.25]")

	g.run("networks subnets delete nodes" + inRegion)
	g.equal("the number of subnetworks", len(env.Cloud.Subnetworks(g.project)), 1)
}

func TestResourcePolicies(t *testing.T) {
	t.Parallel()
	g := newGcloud(t)
	g.run("resource-policies create snapshot-schedule backups --daily-schedule --start-time=04:00 --max-retention-days=7" +
		" --on-source-disk-delete=apply-retention-policy" + inRegion)
	g.run("resource-policies create group-placement close --collocation=collocated" + inRegion)
	g.lists("resource-policies list", "snapshotSchedulePolicy:*", "backups")

	g.run("resource-policies update snapshot-schedule backups --hourly-schedule=6 --start-time=02:00 --max-retention-days=3" + inRegion)
	policy := read[compute.ResourcePolicy](g, "resource-policies describe backups"+inRegion).SnapshotSchedulePolicy
	if policy.Schedule.DailySchedule != nil || policy.Schedule.HourlySchedule == nil {
		t.Fatalf("the schedule is %+v, want an hourly one alone", policy.Schedule)
	}
	g.equal("the cycle", policy.Schedule.HourlySchedule.HoursInCycle, 6)
	g.equal("the retention", []any{policy.RetentionPolicy.MaxRetentionDays, policy.RetentionPolicy.OnSourceDiskDelete},
		"[3 APPLY_RETENTION_POLICY]")

	g.run("resource-policies delete backups" + inRegion)
	g.equal("the number of policies", len(env.Cloud.ResourcePolicies(g.project)), 1)
}
