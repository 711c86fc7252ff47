---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  annotations:
    gce-actuator.dev/on-drift: Revert
    gce-actuator.dev/record: '{"v":1,"namespace":"openshift-machine-api","name":"watched","uid":"4b1a91cb-890e-4eb7-b409-72a91170db9d","project":"demo-project","zone":"us-central1-a","vm":"watched","credentials":"gcp-cloud-credentials","token":"51fc3a6863ff95a1","attempt":0,"state":"built","instanceID":"7424368862420977958","applied":{"credentialsSecret":"7439f1d2","disks":"527254d7","disks[0].labels":"16328fed","disks[0].sizeGb":"2747b7c7","gcpMetadata":"15a88dce","machineType":"ba868923","networkInterfaces":"badd2491","region":"2fd23ccb","resource-policies":"8efc0b6f","tags":"892fb3f0","userDataSecret":"32c055d3","zone":"b8c7372c"},"managed":{"tags":["worker"],"metadata":["enable-oslogin"],"diskLabels":{"0":["backup"]},"diskPolicies":["nightly"],"vmPolicy":"spread"},"metadataSeen":"Y3ebl_SnwVA="}'
    gce-actuator.dev/resource-policies: nightly,spread
    machine.openshift.io/instance-state: RUNNING
  finalizers:
  - machine.machine.openshift.io
  labels:
    machine.openshift.io/cluster-api-cluster: test
    machine.openshift.io/cluster-api-machine-role: worker
    machine.openshift.io/instance-type: n2-standard-4
    machine.openshift.io/region: us-central1
    machine.openshift.io/zone: us-central1-a
  name: watched
  namespace: openshift-machine-api
spec:
  authoritativeAPI: MachineAPI
  lifecycleHooks: {}
  metadata: {}
  providerID: gce://demo-project/us-central1-a/watched
  providerSpec:
    value:
      apiVersion: machine.openshift.io/v1beta1
      canIPForward: false
      credentialsSecret:
        name: gcp-cloud-credentials
      deletionProtection: false
      disks:
      - autoDelete: true
        boot: true
        image: projects/rhcos-cloud/global/images/rhcos-9-6-20250826-1-gcp-x86-64
        labels:
          backup: daily
        sizeGb: 128
        type: pd-ssd
      gcpMetadata:
      - key: enable-oslogin
        value: "true"
      kind: GCPMachineProviderSpec
      machineType: n2-standard-4
      metadata: {}
      networkInterfaces:
      - network: test-network
        subnetwork: test-subnet
      region: us-central1
      serviceAccounts: null
      shieldedInstanceConfig: {}
      tags:
      - worker
      userDataSecret:
        name: worker-user-data
      zone: us-central1-a
status:
  addresses:
  - address: 10.128.0.2
    type: InternalIP
  - address: watched.us-central1-a.c.demo-project.internal
    type: InternalDNS
  - address: watched.c.demo-project.internal
    type: InternalDNS
  - address: watched
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2027-01-02T03:05:59Z"
    status: "True"
    type: Drainable
  - lastTransitionTime: "2027-01-02T03:06:01Z"
    status: "True"
    type: InstanceExists
  - lastTransitionTime: "2027-01-02T03:06:01Z"
    reason: InstanceRunning
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2027-01-02T03:06:01Z"
    reason: UpToDate
    status: "True"
    type: SpecApplied
  - lastTransitionTime: "2027-01-02T03:05:59Z"
    reason: Understood
    status: "True"
    type: SpecUnderstood
  - lastTransitionTime: "2027-01-02T03:05:59Z"
    status: "True"
    type: Terminable
  lastUpdated: "2027-01-02T03:06:01Z"
  nodeRef:
    kind: Node
    name: watched
    uid: 609fe947-a273-42bf-b7dc-da7f05288a2c
  phase: Running
  providerStatus:
    conditions:
    - lastTransitionTime: "2027-01-02T03:06:01Z"
      message: machine successfully created
      reason: MachineCreationSucceeded
      status: "True"
      type: MachineCreated
    instanceId: watched
    instanceState: RUNNING
    metadata: {}
