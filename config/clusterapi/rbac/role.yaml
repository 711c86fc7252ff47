---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gce-actuator-system-clusterapi
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - clusters
  - machinesets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - cluster.x-k8s.io
  resources:
  - machines
  verbs:
  - delete
  - get
  - list
  - watch
- apiGroups:
  - compute.cnrm.cloud.google.com
  resources:
  - computeaddresses
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - compute.cnrm.cloud.google.com
  resources:
  - computeresourcepolicies
  - computesubnetworks
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - infrastructure.gce-actuator.dev
  resources:
  - gceclusters
  - gcemachines
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - infrastructure.gce-actuator.dev
  resources:
  - gceclusters/status
  - gcemachines/status
  - gcemachinetemplates/status
  verbs:
  - patch
- apiGroups:
  - infrastructure.gce-actuator.dev
  resources:
  - gcemachinetemplates
  verbs:
  - get
  - list
  - watch
