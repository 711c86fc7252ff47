apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: gce-actuator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gce-actuator
  podMetricsEndpoints:
    - port: metrics
