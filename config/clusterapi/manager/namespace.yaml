apiVersion: v1
kind: Namespace
metadata:
  name: gce-actuator-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
