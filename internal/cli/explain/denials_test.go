package explain

import (
	"strings"
	"testing"

	"github.com/gceactuator/gce-actuator/pkg/actuators/support/remedy"
	"github.com/gceactuator/gce-actuator/pkg/cloud"
)

func TestCommandsGrantToWhoeverWasDenied(t *testing.T) {
	const (
		small     = "machineType: e2-standard-2"
		keyDenied = "Permission 'cloudkms.cryptoKeyVersions.useToEncrypt' denied on resource " +
			"'projects/vault/locations/global/keyRings/ring/cryptoKeys/disks' (or it may not exist)."
		onKey = "gcloud kms keys add-iam-policy-binding disks --project=vault --location=global --keyring=ring " +
			"--role=roles/cloudkms.cryptoKeyEncrypterDecrypter --member=serviceAccount:"
		agent = "service-1@compute-system.iam.gserviceaccount.com"
	)
	withKey := func(more string) string {
		return small + ", disks: [{boot: true, image: os, encryptionKey: " +
			"{kmsKey: {name: disks, keyRing: ring, location: global, projectID: vault}" + more + "}}]"
	}
	for _, c := range []struct{ fields, google, want string }{
		{withKey(""), keyDenied,
			onKey + "service-$(gcloud projects describe shop '--format=value(projectNumber)')@compute-system.iam.gserviceaccount.com"},
		{withKey(", kmsKeyServiceAccount: keys@shop.iam.gserviceaccount.com"), keyDenied, onKey + "keys@shop.iam.gserviceaccount.com"},
		{small, "Compute Engine System service account " + agent +
			" needs to have [compute.instances.start,compute.instances.stop] permissions",
			"gcloud iam roles create gceActuator_compute_instances_start --project=shop " +
				"--permissions=compute.instances.start,compute.instances.stop\n" +
				"gcloud projects add-iam-policy-binding shop --member=serviceAccount:" + agent +
				" --role=projects/shop/roles/gceActuator_compute_instances_start"},
		{small, "The user does not have access to service account 'node@shop.example'.",
			"gcloud iam service-accounts add-iam-policy-binding node@shop.example " +
				"--member=serviceAccount:a@b.example --role=roles/iam.serviceAccountUser"},
		{small, "Permission 'iam.serviceAccounts.getAccessToken' denied on 'to@b.example' for 'from@b.example'",
			"gcloud iam service-accounts add-iam-policy-binding to@b.example " +
				"--member=serviceAccount:from@b.example --role=roles/iam.serviceAccountTokenCreator"},
		{small, "Project shop cannot accept requests to insert while in an inactive billing state.",
			"gcloud billing projects link shop --billing-account=BILLING_ACCOUNT"},
		{small, "Request is prohibited by organization's policy. vpcServiceControlsUniqueIdentifier: abc", ""},
	} {
		problem := remedy.Explain("creating it", &cloud.Error{Class: cloud.Denied, Message: c.google, Account: "a@b.example"})
		first := explanationOf(t, "m", machine(t, "m", 1, c.fields, string(problem.Reason), problem.Message)).Next[0]
		if got := strings.Join(first.Commands, "\n"); got != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.google, got, c.want)
		}
	}
}

func TestAFullReservationIsNotSentToAnotherZone(t *testing.T) {
	m := machine(t, "m", 1, "machineType: n2-standard-2", "Stockout", "Specified reservation 'gpus' does not have available resources")
	m.Annotations = map[string]string{"gce-actuator.dev/reservation": "gpus"}
	steps := explanationOf(t, "m", m).Next
	const want = "gcloud compute reservations describe gpus --project=shop --zone=us-east1-b"
	if len(steps) != 2 || strings.Join(steps[0].Commands, "") != want {
		t.Errorf("got %q", steps)
	}
}
