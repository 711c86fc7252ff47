# Since OpenShift 4.20, this namespace lets in only what a policy allows.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gce-actuator-webhook
  namespace: openshift-machine-api
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: gce-actuator-webhook
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9443}, {port: 8081}, {port: 9440}]
