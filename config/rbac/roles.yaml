# What the default controllers need. OpenShift's stock roles for machine-api-controllers cover all of it.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gce-actuator
  namespace: openshift-machine-api
rules:
  - apiGroups: [machine.openshift.io]
    resources: [machines, machinesets]
    verbs: [get, list, watch, update, patch]
  # To drain a Node before its VM's run ends, and on OpenShift to replace a Machine that is too old for its Node to be approved.
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [delete]
  - apiGroups: [machine.openshift.io]
    resources: [machines/status]
    verbs: [update, patch]
  # Credentials and user data.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gce-actuator
rules:
  # Draining and then deleting the Node of a Machine that goes.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, update, patch, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get]
  # OpenShift's cluster-wide labels and tags.
  - apiGroups: [config.openshift.io]
    resources: [infrastructures]
    verbs: [get, list, watch]
