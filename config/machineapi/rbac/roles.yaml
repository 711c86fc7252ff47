# What the controllers machineset-replicas, nodelink and machinehealthcheck need.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gce-actuator-machine-api
  namespace: openshift-machine-api
rules:
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [machine.openshift.io]
    resources: [machinesets, machinehealthchecks]
    verbs: [get, list, watch, update, patch]
  - apiGroups: [machine.openshift.io]
    resources: [machines/status, machinesets/status, machinehealthchecks/status]
    verbs: [update, patch]
  # To make a MachineSet the owner of its Machines.
  - apiGroups: [machine.openshift.io]
    resources: [machinesets/finalizers]
    verbs: [update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gce-actuator-machine-api
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, update]
