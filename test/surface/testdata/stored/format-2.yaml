---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata:
  annotations:
    cnrm.cloud.google.com/project-id: demo-project
    gce-actuator.dev/record: '{"v":1,"revision":2,"object":"openshift-machine-api/egress-1","project":"demo-project","location":"us-central1","name":"egress-1","origin":"Created","id":"6789028800895810581","token":"81fe75c2212bf89f","made":1,"applied":"50681ad5b153"}'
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
  - lastTransitionTime: '2026-12-29T23:11:37Z'
    message: The resource is up to date.
    reason: UpToDate
    status: 'True'
    type: Ready
  creationTimestamp: '2026-12-29T15:11:36.809-08:00'
  labelFingerprint: 2hIL9kaEmbo=
  observedGeneration: 1
  observedState:
    address: 198.18.0.2
  record: '{"v":1,"revision":2,"object":"openshift-machine-api/egress-1","project":"demo-project","location":"us-central1","name":"egress-1","origin":"Created","id":"6789028800895810581","token":"81fe75c2212bf89f","made":1,"applied":"50681ad5b153"}'
  selfLink: https://www.googleapis.com/compute/v1/projects/demo-project/regions/us-central1/addresses/egress-1
  users:
  - https://www.googleapis.com/compute/v1/projects/demo-project/zones/us-central1-a/instances/egress-dn7rc
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeSubnetwork
metadata:
  annotations:
    cnrm.cloud.google.com/project-id: demo-project
    gce-actuator.dev/record: '{"v":1,"revision":2,"object":"openshift-machine-api/egress-subnet","project":"demo-project","location":"us-central1","name":"egress-subnet","origin":"Created","id":"7938369769402063058","token":"18598a2f1dde2e2d","made":1,"links":{"spec.networkRef":{"path":"projects/demo-project/global/networks/egress-network"}},"applied":"7e69e2e2072f"}'
  finalizers:
  - cnrm.cloud.google.com/finalizer
  name: egress-subnet
  namespace: openshift-machine-api
spec:
  ipCidrRange: 10.40.0.0/24
  networkRef:
    external: egress-network
  privateIpGoogleAccess: true
  region: us-central1
status:
  conditions:
  - lastTransitionTime: '2026-12-29T23:11:39Z'
    message: The resource is up to date.
    reason: UpToDate
    status: 'True'
    type: Ready
  creationTimestamp: '2026-12-29T15:11:38.577-08:00'
  fingerprint: TGI6-HgzVOc=
  gatewayAddress: 10.40.0.1
  observedGeneration: 1
  record: '{"v":1,"revision":2,"object":"openshift-machine-api/egress-subnet","project":"demo-project","location":"us-central1","name":"egress-subnet","origin":"Created","id":"7938369769402063058","token":"18598a2f1dde2e2d","made":1,"links":{"spec.networkRef":{"path":"projects/demo-project/global/networks/egress-network"}},"applied":"7e69e2e2072f"}'
  selfLink: https://www.googleapis.com/compute/v1/projects/demo-project/regions/us-central1/subnetworks/egress-subnet
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeResourcePolicy
metadata:
  annotations:
    cnrm.cloud.google.com/project-id: demo-project
    gce-actuator.dev/record: '{"v":1,"revision":2,"object":"openshift-machine-api/nightly-snapshots","project":"demo-project","location":"us-central1","name":"nightly-snapshots","origin":"Created","id":"6018027440424182931","token":"c20463cbbcc20697","made":1,"applied":"2fe210cf5c80"}'
  finalizers:
  - cnrm.cloud.google.com/finalizer
  name: nightly-snapshots
  namespace: openshift-machine-api
spec:
  region: us-central1
  snapshotSchedulePolicy:
    retentionPolicy:
      maxRetentionDays: 7
      onSourceDiskDelete: APPLY_RETENTION_POLICY
    schedule:
      dailySchedule:
        daysInCycle: 1
        startTime: 04:00
status:
  conditions:
  - lastTransitionTime: '2026-12-29T23:11:38Z'
    message: The resource is up to date.
    reason: UpToDate
    status: 'True'
    type: Ready
  observedGeneration: 1
  record: '{"v":1,"revision":2,"object":"openshift-machine-api/nightly-snapshots","project":"demo-project","location":"us-central1","name":"nightly-snapshots","origin":"Created","id":"6018027440424182931","token":"c20463cbbcc20697","made":1,"applied":"2fe210cf5c80"}'
  selfLink: https://www.googleapis.com/compute/v1/projects/demo-project/regions/us-central1/resourcePolicies/nightly-snapshots
