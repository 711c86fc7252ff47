apiVersion: v1
kind: ServiceAccount
metadata:
  name: gce-termination-handler
  namespace: openshift-machine-api
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gce-termination-handler
rules:
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gce-termination-handler
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gce-termination-handler
subjects:
  - kind: ServiceAccount
    name: gce-termination-handler
    namespace: openshift-machine-api
