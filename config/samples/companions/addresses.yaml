# A pool is all the addresses that share a label.
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata:
  name: egress-1
  namespace: openshift-machine-api
  labels:
    role: egress
spec:
  location: us-central1
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata:
  name: egress-2
  namespace: openshift-machine-api
  labels:
    role: egress
spec:
  location: us-central1
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata:
  name: egress-3
  namespace: openshift-machine-api
  labels:
    role: egress
spec:
  location: us-central1
