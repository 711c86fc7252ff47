# A cluster that builds its own network and load balancer in `gcectl sandbox --cluster-api`. It has no control plane provider,
# so its one control-plane Machine is made by hand.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: shop
spec:
  infrastructureRef:
    apiGroup: infrastructure.gce-actuator.dev
    kind: GCECluster
    name: shop
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCECluster
metadata:
  name: shop
spec:
  projectID: demo-project
  region: us-central1
  credentialsSecret:
    name: gcp-cloud-credentials
  vpc: {}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: shop-control-plane
  labels:
    cluster.x-k8s.io/control-plane: ""
spec:
  clusterName: shop
  bootstrap:
    dataSecretName: ""
  infrastructureRef:
    apiGroup: infrastructure.gce-actuator.dev
    kind: GCEMachine
    name: shop-control-plane
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachine
metadata:
  name: shop-control-plane
spec:
  machineType: e2-standard-2
  disks:
  - boot: true
    autoDelete: true
    sizeGb: 50
    type: pd-balanced
    image: demo-node-image
