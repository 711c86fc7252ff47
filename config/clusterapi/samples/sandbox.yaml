# A cluster for `gcectl sandbox --cluster-api`. A real one has a real control plane and bootstrap
# provider: see ../templates.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: demo
spec:
  infrastructureRef:
    apiGroup: infrastructure.gce-actuator.dev
    kind: GCECluster
    name: demo
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: SandboxControlPlane
    name: demo
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCECluster
metadata:
  name: demo
spec:
  region: us-central1
  network:
    network: demo-network
    subnetwork: demo-worker-subnet
  credentialsSecret:
    name: gcp-cloud-credentials
  controlPlaneEndpoint:
    host: api.sandbox.invalid
    port: 6443
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: SandboxControlPlane
metadata:
  name: demo
---
apiVersion: v1
kind: Secret
metadata:
  name: demo-bootstrap
stringData:
  format: cloud-config
  value: |
    #cloud-config
    runcmd: [echo joining the sandbox]
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  name: demo-small
  labels:
    cluster.x-k8s.io/cluster-name: demo
spec:
  template:
    spec:
      machineType: e2-standard-2
      disks:
      - boot: true
        autoDelete: true
        sizeGb: 50
        type: pd-balanced
        image: demo-node-image
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  name: demo-large
  labels:
    cluster.x-k8s.io/cluster-name: demo
spec:
  template:
    spec:
      machineType: n2-standard-8
      disks:
      - boot: true
        autoDelete: true
        sizeGb: 100
        type: pd-balanced
        image: demo-node-image
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-workers
spec:
  clusterName: demo
  replicas: 0
  rollout:
    strategy:
      type: RollingUpdate
      rollingUpdate:
        maxSurge: 100%
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: demo-workers
  template:
    metadata:
      labels:
        cluster.x-k8s.io/deployment-name: demo-workers
    spec:
      clusterName: demo
      bootstrap:
        dataSecretName: demo-bootstrap
      infrastructureRef:
        apiGroup: infrastructure.gce-actuator.dev
        kind: GCEMachineTemplate
        name: demo-small
