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
  # To roll a set, to drain a Node before its VM's run ends, and on OpenShift to replace a Machine that is too old for its
  # Node to be approved.
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [create, delete]
  - apiGroups: [machine.openshift.io]
    resources: [machines/status, machinesets/status]
    verbs: [update, patch]
  # To make a MachineSet the owner of a new Machine.
  - apiGroups: [machine.openshift.io]
    resources: [machinesets/finalizers]
    verbs: [update]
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
  # Draining and then deleting the Node of a Machine that goes, and seeing when a rollout's new Nodes are Ready.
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
