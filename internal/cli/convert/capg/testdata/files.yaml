# A cluster as its owner keeps it in Git, with Cluster API's v1beta1.
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata:
  name: shop
spec:
  clusterNetwork:
    apiServerPort: 6443
  infrastructureRef:
    apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
    kind: GCPCluster
    name: shop-infra
  controlPlaneRef:
    apiVersion: controlplane.cluster.x-k8s.io/v1beta1
    kind: KubeadmControlPlane
    name: masters
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPCluster
metadata:
  name: shop-infra
spec:
  project: my-project
  region: us-central1
  failureDomains:
  - us-central1-b
  - us-central1-a
  network:
    name: shop-net
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: KubeadmControlPlane
metadata:
  name: masters
spec:
  replicas: 3
  version: v1.34.3
  machineTemplate:
    infrastructureRef:
      apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
      kind: GCPMachineTemplate
      name: masters
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPMachineTemplate
metadata:
  name: masters
spec:
  template:
    spec:
      instanceType: n2-standard-2
      image: projects/images/global/images/node
      rootDeviceSize: 50
      publicIP: true
