package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

var machines = kind{
	groupVersion: "machine.openshift.io/v1beta1", resource: "machines",
	crds:       []string{"machineapi/crd/*.yaml"},
	controller: "machine-controller",
	prepare:    prepareOpenShift,
	create: func(ctx context.Context, r *run, i int) error {
		return r.cluster.send(ctx, http.MethodPost, r.kind.path(""), fmt.Sprintf(machineJSON, objectName(i), zoneOf(i)), nil)
	},
	progress: machineProgress,
	inCloud:  (*cloud).countVMs,
}

// machineJSON is a worker as OpenShift's installer would describe it.
const machineJSON = `{"apiVersion":"machine.openshift.io/v1beta1","kind":"Machine",
"metadata":{"name":%q,"labels":{"machine.openshift.io/cluster-api-cluster":"` + clusterID + `",
  "machine.openshift.io/cluster-api-machine-role":"worker","machine.openshift.io/cluster-api-machine-type":"worker"}},
"spec":{"providerSpec":{"value":{"apiVersion":"machine.openshift.io/v1beta1","kind":"GCPMachineProviderSpec",
  "projectID":"` + project + `","region":"` + region + `","zone":%q,"machineType":"n2-standard-4",
  "canIPForward":false,"deletionProtection":false,"tags":["bench-worker"],
  "disks":[{"boot":true,"autoDelete":true,"sizeGb":128,"type":"pd-ssd","image":"projects/rhcos-cloud/global/images/rhcos-9-6-gcp-x86-64"}],
  "networkInterfaces":[{"network":"bench-network","subnetwork":"bench-worker-subnet"}],
  "serviceAccounts":[{"email":"bench-w@` + project + `.iam.gserviceaccount.com",
    "scopes":["https://www.googleapis.com/auth/cloud-platform"]}],
  "credentialsSecret":{"name":"gcp-cloud-credentials"},"userDataSecret":{"name":"worker-user-data"}}}}}`

func machineProgress(raw []byte) ([]milestone, error) {
	var status struct{ Phase, ErrorMessage string }
	if err := json.Unmarshal(raw, &status); err != nil {
		return nil, err
	}
	switch status.Phase {
	case "Provisioned":
		return []milestone{provisioned}, nil
	case "Running":
		return []milestone{provisioned, running}, nil
	case "Failed":
		return nil, fmt.Errorf("it has failed: %s", status.ErrorMessage)
	}
	return nil, nil
}

// prepareOpenShift adds the Infrastructure object, without which OpenShift's own provider makes no VM.
func prepareOpenShift(ctx context.Context, r *run) error {
	if err := r.addKind("config.openshift.io", "v1", "Infrastructure", apiextensionsv1.ClusterScoped); err != nil {
		return err
	}
	const infrastructure = `{"apiVersion":"config.openshift.io/v1","kind":"Infrastructure","metadata":{"name":"cluster"},
"status":{"infrastructureName":"` + clusterID + `",
  "platformStatus":{"type":"GCP","gcp":{"projectID":"` + project + `","region":"` + region + `"}}}}`
	if err := r.cluster.send(ctx, http.MethodPost, "/apis/config.openshift.io/v1/infrastructures", infrastructure, nil); err != nil {
		return err
	}
	return r.prepareNamespace(ctx)
}

// joinNode does what the kubelet and the nodelink controller would, in two writes.
func (r *run) joinNode(ctx context.Context, i int) error {
	name := objectName(i)
	node := fmt.Sprintf(`{"metadata":{"name":%q,"annotations":{"machine.openshift.io/machine":%q}},"spec":{"providerID":%q},
"status":{"conditions":[{"type":"Ready","status":"True"}]}}`, name, namespace+"/"+name, "gce://"+project+"/"+zoneOf(i)+"/"+name)
	if err := r.cluster.send(ctx, http.MethodPost, "/api/v1/nodes", node, nil); err != nil {
		return err
	}
	link := fmt.Sprintf(`{"status":{"nodeRef":{"kind":"Node","name":%q}}}`, name)
	return r.cluster.send(ctx, http.MethodPatch, r.kind.path(name)+"/status", link, nil)
}
