# What gce-actuator.dev/return-after needs beyond the provider's own role. It is not installed with the provider.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gce-actuator-system-clusterapi-return
  labels:
    cluster.x-k8s.io/provider: infrastructure-gce-actuator
rules:
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments]
  verbs: [get, list, watch]
# The condition MachinesOnFirstChoice, and the count of failed tries in an annotation of the set.
- apiGroups: [cluster.x-k8s.io]
  resources: [machinedeployments/status, machinesets/status, machinesets]
  verbs: [patch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [create, patch]
- apiGroups: [infrastructure.gce-actuator.dev]
  resources: [gcemachines]
  verbs: [create]
# To read the bootstrap template and make a config from it. Add your bootstrap provider's group if it has another.
- apiGroups: [bootstrap.cluster.x-k8s.io]
  resources: ["*"]
  verbs: [create, get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gce-actuator-system-clusterapi-return
  labels:
    cluster.x-k8s.io/provider: infrastructure-gce-actuator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gce-actuator-system-clusterapi-return
subjects:
- kind: ServiceAccount
  name: gce-actuator-clusterapi
  namespace: gce-actuator-system
