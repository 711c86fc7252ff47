---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  annotations:
    gce-actuator.dev/extra-spec: 'disks: [{provisionedIops: 6000, provisionedThroughput: 290}]

      networkInterfaces: [{nicType: GVNIC, aliasIpRanges: [{ipCidrRange: /28}]}]

      advancedMachineFeatures: {threadsPerCore: 1}

      minCpuPlatform: Intel Emerald Rapids

      maxRunDuration: 30d

      drainBeforeEnd: 1h

      '
    gce-actuator.dev/record: '{"v":1,"namespace":"openshift-machine-api","name":"database","uid":"10cb102a-d31c-42b9-addf-4996afec9b40","project":"demo-project","zone":"us-central1-a","vm":"database","credentials":"gcp-cloud-credentials","token":"8700cedf78c52abf","attempt":0,"state":"built","instanceID":"7681369315911520508","applied":{"advancedMachineFeatures":"414d62e3","credentialsSecret":"7439f1d2","disks":"73d59bb2","disks[0].provisionedIops":"8d284220","disks[0].provisionedThroughput":"09895de0","disks[0].sizeGb":"2747b7c7","machineType":"98b065c8","maxRunDuration":"0d0c61be","minCpuPlatform":"d81a4897","networkInterfaces":"61e0863e","region":"2fd23ccb","serviceAccounts":"b5ea73f7","tags":"f064c7c1","userDataSecret":"32c055d3","zone":"b8c7372c"},"managed":{"tags":["demo-worker"]},"drainBeforeEnd":"1h"}'
    machine.openshift.io/instance-state: RUNNING
  finalizers:
  - machine.machine.openshift.io
  labels:
    machine.openshift.io/cluster-api-cluster: demo
    machine.openshift.io/instance-type: n4-standard-8
    machine.openshift.io/region: us-central1
    machine.openshift.io/zone: us-central1-a
  name: database
  namespace: openshift-machine-api
spec:
  authoritativeAPI: MachineAPI
  providerID: gce://demo-project/us-central1-a/database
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
        type: hyperdisk-balanced
      kind: GCPMachineProviderSpec
      machineType: n4-standard-8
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
  - address: 10.128.0.3
    type: InternalIP
  - address: database.us-central1-a.c.demo-project.internal
    type: InternalDNS
  - address: database.c.demo-project.internal
    type: InternalDNS
  - address: database
    type: InternalDNS
  conditions:
  - lastTransitionTime: '2027-01-02T01:03:43Z'
    status: 'True'
    type: Drainable
  - lastTransitionTime: '2027-01-02T01:03:46Z'
    message: Google deletes the VM at 2027-02-01T01:03:46Z. The Machine is deleted at 2027-02-01T00:03:46Z, so that its Node is drained first.
    reason: DrainPlanned
    status: 'True'
    type: InstanceEnding
  - lastTransitionTime: '2027-01-02T01:03:46Z'
    status: 'True'
    type: InstanceExists
  - lastTransitionTime: '2027-01-02T01:03:46Z'
    reason: InstanceRunning
    status: 'True'
    type: InstanceReady
  - lastTransitionTime: '2027-01-02T01:03:46Z'
    reason: UpToDate
    status: 'True'
    type: SpecApplied
  - lastTransitionTime: '2027-01-02T01:03:43Z'
    reason: Understood
    status: 'True'
    type: SpecUnderstood
  - lastTransitionTime: '2027-01-02T01:03:43Z'
    status: 'True'
    type: Terminable
  lastUpdated: '2027-01-02T01:03:46Z'
  nodeRef:
    kind: Node
    name: database
    uid: 24b1abca-1b12-44df-80a7-63af348b2392
  phase: Running
  providerStatus:
    conditions:
    - lastTransitionTime: '2027-01-02T01:03:46Z'
      message: machine successfully created
      reason: MachineCreationSucceeded
      status: 'True'
      type: MachineCreated
    instanceId: database
    instanceState: RUNNING
    metadata: {}
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  annotations:
    gce-actuator.dev/fallback: machineType=n4-standard-4+diskType=hyperdisk-balanced
    gce-actuator.dev/record: '{"v":1,"namespace":"openshift-machine-api","name":"newer","uid":"73798fc9-0ec3-46ef-a7e5-4291e0b78b16","project":"demo-project","zone":"us-central1-a","vm":"newer","credentials":"gcp-cloud-credentials","token":"56db5ea9ef34a200","attempt":1,"state":"built","instanceID":"6910367955439892858","fallback":"machineType=n4-standard-4+diskType=hyperdisk-balanced","fallbackDisks":"73d59bb2","applied":{"credentialsSecret":"7439f1d2","disks":"527254d7","disks[0].sizeGb":"2747b7c7","machineType":"ba868923","networkInterfaces":"b6f0259b","region":"2fd23ccb","serviceAccounts":"b5ea73f7","tags":"f064c7c1","userDataSecret":"32c055d3","zone":"b8c7372c"},"managed":{"tags":["demo-worker"]}}'
    machine.openshift.io/instance-state: RUNNING
  finalizers:
  - machine.machine.openshift.io
  labels:
    machine.openshift.io/cluster-api-cluster: demo
    machine.openshift.io/instance-type: n4-standard-4
    machine.openshift.io/region: us-central1
    machine.openshift.io/zone: us-central1-a
  name: newer
  namespace: openshift-machine-api
spec:
  authoritativeAPI: MachineAPI
  providerID: gce://demo-project/us-central1-a/newer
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
        type: pd-ssd
      kind: GCPMachineProviderSpec
      machineType: n2-standard-4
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
  - address: newer.us-central1-a.c.demo-project.internal
    type: InternalDNS
  - address: newer.c.demo-project.internal
    type: InternalDNS
  - address: newer
    type: InternalDNS
  conditions:
  - lastTransitionTime: '2027-01-02T01:03:43Z'
    status: 'True'
    type: Drainable
  - lastTransitionTime: '2027-01-02T01:03:47Z'
    status: 'True'
    type: InstanceExists
  - lastTransitionTime: '2027-01-02T01:03:48Z'
    message: Built with fallback machineType=n4-standard-4+diskType=hyperdisk-balanced.
    reason: InstanceRunning
    status: 'True'
    type: InstanceReady
  - lastTransitionTime: '2027-01-02T01:03:48Z'
    reason: UpToDate
    status: 'True'
    type: SpecApplied
  - lastTransitionTime: '2027-01-02T01:03:43Z'
    reason: Understood
    status: 'True'
    type: SpecUnderstood
  - lastTransitionTime: '2027-01-02T01:03:43Z'
    status: 'True'
    type: Terminable
  lastUpdated: '2027-01-02T01:03:48Z'
  nodeRef:
    kind: Node
    name: newer
    uid: 4448d46c-7029-4b75-a1d0-8a8af4cc6c6e
  phase: Running
  providerStatus:
    conditions:
    - lastTransitionTime: '2027-01-02T01:03:48Z'
      message: machine successfully created
      reason: MachineCreationSucceeded
      status: 'True'
      type: MachineCreated
    instanceId: newer
    instanceState: RUNNING
    metadata: {}
