# Cluster API's own roles cover only its own API groups. These labels add ours to them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gce-actuator-system-clusterapi-aggregated
  labels:
    cluster.x-k8s.io/aggregate-to-manager: "true"
    kubeadm.controlplane.cluster.x-k8s.io/aggregate-to-manager: "true"
rules:
- apiGroups: [infrastructure.gce-actuator.dev]
  resources: [gceclusters, gceclustertemplates, gcemachines, gcemachinetemplates]
  verbs: [create, delete, get, list, patch, update, watch]
