---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata:
  annotations:
    cnrm.cloud.google.com/project-id: demo-project
    gce-actuator.dev/record: '{"v":1,"revision":2,"object":"openshift-machine-api/egress-1","project":"demo-project","location":"us-central1","name":"egress-1","origin":"Created","id":"6275027893914725481","token":"54b65375b39f682a","made":1,"applied":"50681ad5b153","managed":["labels.managed-by-cnrm","labels.role"]}'
  finalizers:
  - cnrm.cloud.google.com/finalizer
  labels:
    role: egress
  name: egress-1
  namespace: openshift-machine-api
spec:
  location: us-central1
status:
  conditions:
  - lastTransitionTime: "2027-01-01T05:58:03Z"
    message: The resource is up to date.
    reason: UpToDate
    status: "True"
    type: Ready
  creationTimestamp: "2026-12-31T21:58:03.391-08:00"
  labelFingerprint: 2hIL9kaEmbo=
  observedGeneration: 1
  observedState:
    address: 198.18.0.2
    networkTier: PREMIUM
  record: '{"v":1,"revision":2,"object":"openshift-machine-api/egress-1","project":"demo-project","location":"us-central1","name":"egress-1","origin":"Created","id":"6275027893914725481","token":"54b65375b39f682a","made":1,"applied":"50681ad5b153","managed":["labels.managed-by-cnrm","labels.role"]}'
  selfLink: https://www.googleapis.com/compute/v1/projects/demo-project/regions/us-central1/addresses/egress-1
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata:
  annotations:
    gce-actuator.dev/record: '{"v":1,"revision":8,"object":"openshift-machine-api/refused","project":"demo-project","location":"us-central1","name":"refused","origin":"None","token":"772d8b8abfa2bdee"}'
  finalizers:
  - cnrm.cloud.google.com/finalizer
  name: refused
  namespace: openshift-machine-api
spec:
  location: us-central1
status:
  conditions:
  - lastTransitionTime: "2027-01-01T05:58:03Z"
    message: 'While creating projects/demo-project/regions/us-central1/addresses/refused:
      forbidden: Required ''compute.addresses.create'' permission for ''projects/demo-project/regions/us-central1/addresses/refused''.
      Grant compute.addresses.create in project demo-project to the controller''s
      service account (default@demo-project.iam.gserviceaccount.com); work then
      resumes by itself.'
    reason: UpdateFailed
    status: "False"
    type: Ready
  observedGeneration: 1
  record: '{"v":1,"revision":8,"object":"openshift-machine-api/refused","project":"demo-project","location":"us-central1","name":"refused","origin":"None","token":"772d8b8abfa2bdee"}'
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeSubnetwork
metadata:
  annotations:
    cnrm.cloud.google.com/project-id: demo-project
    gce-actuator.dev/record: '{"v":1,"revision":2,"object":"openshift-machine-api/logged-subnet","project":"demo-project","location":"us-central1","name":"logged-subnet","origin":"Created","id":"8966371583364233258","token":"52ab0baa01fc9f1f","made":1,"links":{"spec.networkRef":{"path":"projects/demo-project/global/networks/egress-network"}},"applied":"43842289d237","managed":["logConfig","logConfig.flowSampling"]}'
  finalizers:
  - cnrm.cloud.google.com/finalizer
  name: logged-subnet
  namespace: openshift-machine-api
spec:
  ipCidrRange: 10.40.0.0/24
  logConfig:
    flowSampling: 0.25
  networkRef:
    external: egress-network
  region: us-central1
status:
  conditions:
  - lastTransitionTime: "2027-01-01T05:58:03Z"
    message: The resource is up to date.
    reason: UpToDate
    status: "True"
    type: Ready
  creationTimestamp: "2026-12-31T21:58:03.366-08:00"
  fingerprint: WqZtLH3fdD8=
  gatewayAddress: 10.40.0.1
  observedGeneration: 1
  record: '{"v":1,"revision":2,"object":"openshift-machine-api/logged-subnet","project":"demo-project","location":"us-central1","name":"logged-subnet","origin":"Created","id":"8966371583364233258","token":"52ab0baa01fc9f1f","made":1,"links":{"spec.networkRef":{"path":"projects/demo-project/global/networks/egress-network"}},"applied":"43842289d237","managed":["logConfig","logConfig.flowSampling"]}'
  selfLink: https://www.googleapis.com/compute/v1/projects/demo-project/regions/us-central1/subnetworks/logged-subnet
