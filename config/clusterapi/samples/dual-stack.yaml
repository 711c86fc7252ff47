# Dual-stack workers with a range for their pods that the VPC routes. The subnetwork needs IPv6 and the secondary
# range pods. The sandbox makes such a one by itself.
# Apply it with sandbox.yaml, which has its Cluster.
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  name: demo-dual-stack
  labels:
    cluster.x-k8s.io/cluster-name: demo
spec:
  template:
    spec:
      machineType: n2-standard-4
      disks:
      - boot: true
        autoDelete: true
        sizeGb: 128
        type: pd-balanced
        image: demo-node-image
      networkInterfaces:
      - network: demo-network
        subnetwork: demo-dual-stack-subnet
        stackType: IPV4_IPV6
        aliasIpRanges:
        # A size alone, so that Google finds each VM a range of its own.
        - ipCidrRange: /24
          subnetworkRangeName: pods
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: demo-dual-stack
spec:
  clusterName: demo
  replicas: 2
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: demo-dual-stack
  template:
    metadata:
      labels:
        cluster.x-k8s.io/deployment-name: demo-dual-stack
    spec:
      clusterName: demo
      failureDomain: us-central1-a
      bootstrap:
        dataSecretName: demo-bootstrap
      infrastructureRef:
        apiGroup: infrastructure.gce-actuator.dev
        kind: GCEMachineTemplate
        name: demo-dual-stack
