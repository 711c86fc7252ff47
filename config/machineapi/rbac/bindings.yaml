apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gce-actuator-machine-api
  namespace: openshift-machine-api
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gce-actuator-machine-api
subjects:
  - kind: ServiceAccount
    name: gce-actuator
    namespace: openshift-machine-api
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gce-actuator-machine-api
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gce-actuator-machine-api
subjects:
  - kind: ServiceAccount
    name: gce-actuator
    namespace: openshift-machine-api
