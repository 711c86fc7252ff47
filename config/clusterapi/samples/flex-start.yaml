# A GPU worker that waits in Google's queue for capacity, and is then billed at a discount for a limited run.
# Apply it with sandbox.yaml, which has its Cluster.
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  name: demo-flex-start
  labels:
    cluster.x-k8s.io/cluster-name: demo
spec:
  template:
    spec:
      machineType: a3-highgpu-1g
      provisioningModel: FLEX_START
      requestValidForDuration: 1h
      # Google deletes the VM after this time. Its Node is drained first, and the set asks for another.
      maxRunDuration: 1d
      drainBeforeEnd: 30m
      disks:
      - boot: true
        autoDelete: true
        sizeGb: 128
        type: hyperdisk-balanced
        image: demo-node-image
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-flex-start
spec:
  clusterName: demo
  replicas: 1
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: demo-flex-start
  template:
    metadata:
      labels:
        cluster.x-k8s.io/deployment-name: demo-flex-start
    spec:
      clusterName: demo
      failureDomain: us-central1-a
      bootstrap:
        dataSecretName: demo-bootstrap
      infrastructureRef:
        apiGroup: infrastructure.gce-actuator.dev
        kind: GCEMachineTemplate
        name: demo-flex-start
