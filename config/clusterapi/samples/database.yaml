# Database nodes with a Hyperdisk, whose IOPS and throughput are bought apart from its size.
# Apply it with sandbox.yaml, which has its Cluster.
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  name: demo-database
  labels:
    cluster.x-k8s.io/cluster-name: demo
spec:
  template:
    spec:
      machineType: c3-standard-44
      # One thread for each core: the Node has 22 CPUs, and the autoscaler is told so.
      advancedMachineFeatures:
        threadsPerCore: 1
      disks:
      - boot: true
        autoDelete: true
        sizeGb: 128
        type: hyperdisk-balanced
        image: demo-node-image
      - autoDelete: true
        sizeGb: 1000
        type: hyperdisk-balanced
        provisionedIops: 20000
        provisionedThroughput: 600
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-database
spec:
  clusterName: demo
  replicas: 1
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: demo-database
  template:
    metadata:
      labels:
        cluster.x-k8s.io/deployment-name: demo-database
    spec:
      clusterName: demo
      failureDomain: us-central1-a
      bootstrap:
        dataSecretName: demo-bootstrap
      infrastructureRef:
        apiGroup: infrastructure.gce-actuator.dev
        kind: GCEMachineTemplate
        name: demo-database
