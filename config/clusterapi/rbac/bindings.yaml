apiVersion: v1
kind: ServiceAccount
metadata:
  name: gce-actuator-clusterapi
  namespace: gce-actuator-system
---
# clusterctl deletes a ClusterRole or its binding only if the name starts with the provider's namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gce-actuator-system-clusterapi
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gce-actuator-system-clusterapi
subjects:
- kind: ServiceAccount
  name: gce-actuator-clusterapi
  namespace: gce-actuator-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gce-actuator-clusterapi-leader-election
  namespace: gce-actuator-system
rules:
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create, get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gce-actuator-clusterapi-leader-election
  namespace: gce-actuator-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gce-actuator-clusterapi-leader-election
subjects:
- kind: ServiceAccount
  name: gce-actuator-clusterapi
  namespace: gce-actuator-system
