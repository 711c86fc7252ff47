# OpenShift's name, so that the same Machine manifests apply on both.
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-machine-api
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
