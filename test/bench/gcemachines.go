package main

import (
	"context"
	"fmt"
	"net/http"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const (
	infrastructureAPI = "infrastructure.gce-actuator.dev/v1alpha1"
	clusterAPIPath    = "/apis/cluster.x-k8s.io/v1beta2/namespaces/" + namespace
)

// The benchmark makes the objects that Cluster API's manager would, so that the manager's speed is not measured.
var gceMachines = kind{
	groupVersion: infrastructureAPI, resource: "gcemachines",
	crds:       []string{"clusterapi/crd/*.yaml"},
	controller: "gcemachine",
	flags:      []string{"--controllers=clusterapi"},
	prepare:    prepareClusterAPI,
	create: func(ctx context.Context, r *run, i int) error {
		var owner object
		machine := fmt.Sprintf(ownerJSON, objectName(i), zoneOf(i))
		if err := r.cluster.send(ctx, http.MethodPost, clusterAPIPath+"/machines", machine, &owner); err != nil {
			return err
		}
		return r.cluster.send(ctx, http.MethodPost, r.kind.path(""), fmt.Sprintf(gceMachineJSON, objectName(i), owner.Metadata.UID), nil)
	},
	progress: readyProgress,
	inCloud:  (*cloud).countVMs,
}

const (
	clusterJSON = `{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Cluster","metadata":{"name":"bench"},
"spec":{"infrastructureRef":{"apiGroup":"infrastructure.gce-actuator.dev","kind":"GCECluster","name":"bench"}},
"status":{"initialization":{"infrastructureProvisioned":true}}}`

	gceClusterJSON = `{"apiVersion":"` + infrastructureAPI + `","kind":"GCECluster",
"metadata":{"name":"bench","ownerReferences":[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Cluster","name":"bench","uid":%q}]},
"spec":{"region":"` + region + `","network":{"network":"bench-network","subnetwork":"bench-worker-subnet"},
  "credentialsSecret":{"name":"gcp-cloud-credentials"},"controlPlaneEndpoint":{"host":"api.bench.invalid","port":6443}}}`

	ownerJSON = `{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Machine","metadata":{"name":%[1]q},
"spec":{"clusterName":"bench","failureDomain":%[2]q,"bootstrap":{"dataSecretName":"worker-user-data"},
  "infrastructureRef":{"apiGroup":"infrastructure.gce-actuator.dev","kind":"GCEMachine","name":%[1]q}}}`

	gceMachineJSON = `{"apiVersion":"` + infrastructureAPI + `","kind":"GCEMachine",
"metadata":{"name":%[1]q,"labels":{"cluster.x-k8s.io/cluster-name":"bench"},
  "ownerReferences":[{"apiVersion":"cluster.x-k8s.io/v1beta2","kind":"Machine","name":%[1]q,"uid":%[2]q,"controller":true}]},
"spec":{"machineType":"n2-standard-4","disks":[{"boot":true,"autoDelete":true,"sizeGb":128,"type":"pd-ssd","image":"bench-node-image"}]}}`
)

func prepareClusterAPI(ctx context.Context, r *run) error {
	for _, name := range []string{"Cluster", "Machine"} {
		if err := r.addKind("cluster.x-k8s.io", "v1beta2", name, apiextensionsv1.NamespaceScoped); err != nil {
			return err
		}
	}
	if err := r.prepareNamespace(ctx); err != nil {
		return err
	}
	var owner object
	if err := r.cluster.send(ctx, http.MethodPost, clusterAPIPath+"/clusters", clusterJSON, &owner); err != nil {
		return err
	}
	path := "/apis/" + infrastructureAPI + "/namespaces/" + namespace + "/gceclusters"
	return r.cluster.send(ctx, http.MethodPost, path, fmt.Sprintf(gceClusterJSON, owner.Metadata.UID), nil)
}
