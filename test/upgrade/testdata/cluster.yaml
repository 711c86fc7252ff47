# The Cluster that every GCEMachine belongs to.
apiVersion: v1
kind: Secret
metadata: {name: bootstrap}
stringData: {value: "#cloud-config", format: cloud-config}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: SandboxControlPlane
metadata: {name: shop}
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCECluster
metadata: {name: shop}
spec:
  region: us-central1
  network: {network: default, subnetwork: nodes}
  credentialsSecret: {name: gcp-cloud-credentials}
  controlPlaneEndpoint: {host: api.shop.invalid, port: 6443}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: shop}
spec:
  infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCECluster, name: shop}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: SandboxControlPlane, name: shop}
