---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  annotations:
    gce-actuator.dev/record: '{"v":1,"namespace":"openshift-machine-api","name":"demo-single","uid":"6f1356c0-3c7f-4dd7-9847-06b9c513d79f","project":"demo-project","zone":"us-central1-a","vm":"demo-single","credentials":"gcp-cloud-credentials","token":"0c9347cfdb8a8350","attempt":0,"state":"built","instanceID":"8452370676383148158","applied":{"credentialsSecret":"7439f1d2","disks":"df97ee67","machineType":"4a5e1e8f","networkInterfaces":"b6f0259b","region":"2fd23ccb","serviceAccounts":"b5ea73f7","tags":"f064c7c1","userDataSecret":"32c055d3","zone":"b8c7372c"},"managed":{"tags":["demo-worker"]}}'
    machine.openshift.io/instance-state: RUNNING
  finalizers:
  - machine.machine.openshift.io
  labels:
    machine.openshift.io/cluster-api-cluster: demo
    machine.openshift.io/instance-type: e2-standard-2
    machine.openshift.io/region: us-central1
    machine.openshift.io/zone: us-central1-a
  name: demo-single
  namespace: openshift-machine-api
spec:
  authoritativeAPI: MachineAPI
  providerID: gce://demo-project/us-central1-a/demo-single
  providerSpec:
    value:
      apiVersion: machine.openshift.io/v1beta1
      credentialsSecret:
        name: gcp-cloud-credentials
      disks:
      - autoDelete: true
        boot: true
        image: projects/rhcos-cloud/global/images/rhcos-9-6-20250826-1-gcp-x86-64
        sizeGb: 128
        type: pd-balanced
      kind: GCPMachineProviderSpec
      machineType: e2-standard-2
      networkInterfaces:
      - network: demo-network
        subnetwork: demo-worker-subnet
      region: us-central1
      serviceAccounts:
      - email: demo-worker@demo-project.iam.gserviceaccount.com
        scopes:
        - https://www.googleapis.com/auth/cloud-platform
      tags:
      - demo-worker
      userDataSecret:
        name: worker-user-data
      zone: us-central1-a
status:
  addresses:
  - address: 10.128.0.2
    type: InternalIP
  - address: demo-single.us-central1-a.c.demo-project.internal
    type: InternalDNS
  - address: demo-single.c.demo-project.internal
    type: InternalDNS
  - address: demo-single
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-30T02:18:20Z"
    status: "True"
    type: Drainable
  - lastTransitionTime: "2026-12-30T02:18:24Z"
    status: "True"
    type: InstanceExists
  - lastTransitionTime: "2026-12-30T02:18:24Z"
    reason: InstanceRunning
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2026-12-30T02:18:24Z"
    reason: UpToDate
    status: "True"
    type: SpecApplied
  - lastTransitionTime: "2026-12-30T02:18:20Z"
    reason: Understood
    status: "True"
    type: SpecUnderstood
  - lastTransitionTime: "2026-12-30T02:18:20Z"
    status: "True"
    type: Terminable
  lastUpdated: "2026-12-30T02:18:24Z"
  nodeRef:
    kind: Node
    name: demo-single
    uid: 978b05a9-ed87-4a0f-b2ae-6e8db2ce5aca
  phase: Running
  providerStatus:
    conditions:
    - lastTransitionTime: "2026-12-30T02:18:24Z"
      message: machine successfully created
      reason: MachineCreationSucceeded
      status: "True"
      type: MachineCreated
    instanceId: demo-single
    instanceState: RUNNING
    metadata: {}
