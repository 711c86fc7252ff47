# Since OpenShift 4.20, this namespace lets in only what a policy allows.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gce-actuator
  namespace: openshift-machine-api
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: gce-actuator
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8081}, {port: 9440}]
