# A cluster of CAPG's. The sandbox runs no KubeadmControlPlane, so the test makes that one's Machines.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop}
spec:
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: GCPCluster, name: shop-infra}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: SandboxControlPlane, name: shop}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: SandboxControlPlane
metadata: {name: shop}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPCluster
metadata: {name: shop-infra}
spec:
  project: $PROJECT
  region: us-central1
  failureDomains: [us-central1-b, us-central1-a]
  credentialsRef: {namespace: $NAMESPACE, name: gcp-cloud-credentials}
  additionalLabels: {team: sales}
  loadBalancer: {loadBalancerType: $BALANCER}
  network:
    name: shop-net
    autoCreateSubnetworks: false
    subnets:
    - {name: shop-nodes, region: us-central1, cidrBlock: 10.1.0.0/20, secondaryCidrBlocks: {pods: 10.2.0.0/16}}
    firewall:
      firewallRules:
      - {name: web, allowed: [{IPProtocol: TCP, ports: ["80", "443"]}], targetTags: [web]}
      - {direction: Egress, priority: 900, denied: [{IPProtocol: TCP, ports: ["25"]}], targetTags: [shop]}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: masters
  labels: {cluster.x-k8s.io/cluster-name: shop}
spec:
  version: v1.34.3
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: GCPMachineTemplate, name: masters}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPMachineTemplate
metadata: {name: masters}
spec:
  template:
    spec:
      instanceType: n2-standard-2
      image: projects/images/global/images/node
      subnet: shop-nodes
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: workers}
spec:
  clusterName: shop
  replicas: 2
  selector:
    matchLabels: {pool: workers}
  template:
    metadata:
      labels: {pool: workers}
    spec:
      clusterName: shop
      bootstrap: {dataSecretName: bootstrap}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: GCPMachineTemplate, name: workers}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: GCPMachineTemplate
metadata: {name: workers}
spec:
  template:
    spec:
      instanceType: n2-standard-2
      image: projects/images/global/images/node
      subnet: shop-nodes
      publicIP: true
      additionalNetworkTags: [web]
      additionalMetadata: [{key: enable-oslogin, value: "TRUE"}]
      additionalDisks: [{deviceType: pd-ssd}]
