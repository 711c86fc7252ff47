apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeSubnetwork
metadata:
  name: egress-subnet
  namespace: openshift-machine-api
spec:
  region: us-central1
  ipCidrRange: 10.40.0.0/24
  privateIpGoogleAccess: true
  networkRef:
    external: egress-network
