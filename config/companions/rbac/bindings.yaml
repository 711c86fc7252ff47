apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gce-actuator-companions
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gce-actuator-companions
subjects:
  - kind: ServiceAccount
    name: gce-actuator
    namespace: openshift-machine-api
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gce-actuator-companions-user
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gce-actuator-companions-user
subjects:
  - kind: ServiceAccount
    name: gce-actuator
    namespace: openshift-machine-api
