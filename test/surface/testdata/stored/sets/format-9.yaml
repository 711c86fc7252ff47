---
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  annotations:
    capacity.cluster-autoscaler.kubernetes.io/cpu: "4"
    capacity.cluster-autoscaler.kubernetes.io/ephemeral-disk: 128Gi
    capacity.cluster-autoscaler.kubernetes.io/gpu-count: "0"
    capacity.cluster-autoscaler.kubernetes.io/labels: beta.kubernetes.io/arch=amd64,beta.kubernetes.io/instance-type=n2-standard-4,beta.kubernetes.io/os=linux,failure-domain.beta.kubernetes.io/region=us-central1,failure-domain.beta.kubernetes.io/zone=us-central1-a,kubernetes.io/arch=amd64,kubernetes.io/os=linux,node.kubernetes.io/instance-type=n2-standard-4,topology.gke.io/zone=us-central1-a,topology.kubernetes.io/region=us-central1,topology.kubernetes.io/zone=us-central1-a
    capacity.cluster-autoscaler.kubernetes.io/memory: 16384Mi
    capacity.gce-actuator.dev/derived-labels: kubernetes.io/arch=amd64
    gce-actuator.dev/record: '{"v":1,"revision":"29ff9297","rollout":{"at":1798861988}}'
    gce-actuator.dev/return-after: 1h
    gce-actuator.dev/rollout: maxSurge=1,progressDeadline=15s
    gce-actuator.dev/rollout-paused: "true"
    machine.openshift.io/GPU: "0"
    machine.openshift.io/memoryMb: "16384"
    machine.openshift.io/vCPU: "4"
  labels:
    machine.openshift.io/cluster-api-cluster: test
    machine.openshift.io/cluster-api-machine-role: worker
  name: rolling
  namespace: openshift-machine-api
spec:
  authoritativeAPI: MachineAPI
  replicas: 1
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-machineset: rolling
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: test
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machineset: rolling
    spec:
      authoritativeAPI: MachineAPI
      lifecycleHooks: {}
      metadata: {}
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
            labels: null
            sizeGb: 128
            type: pd-ssd
          kind: GCPMachineProviderSpec
          machineType: n2-standard-4
          metadata: {}
          networkInterfaces:
          - network: test-network
            subnetwork: test-subnet
          region: us-central1
          serviceAccounts: null
          shieldedInstanceConfig: {}
          userDataSecret:
            name: broken
          zone: us-central1-a
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2027-01-02T03:52:53Z"
    message: '1 of 1 Machines is outdated, in userDataSecret: rolling-tmjll.'
    reason: Outdated
    severity: Info
    status: "False"
    type: MachinesUpToDate
  - lastTransitionTime: "2027-01-02T03:52:51Z"
    reason: FirstChoice
    status: "True"
    type: MachinesOnFirstChoice
  - lastTransitionTime: "2027-01-02T03:52:51Z"
    reason: NotBlocked
    status: "True"
    type: MachinesCreated
  - lastTransitionTime: "2027-01-02T03:53:08Z"
    message: '0 of 1 Machines are up to date; surge: 1, being deleted: 0. To go on,
      run gcectl rollout resume, or remove the annotation gce-actuator.dev/rollout-paused.'
    reason: RolloutPaused
    status: Unknown
    type: Progressing
  fullyLabeledReplicas: 1
  observedGeneration: 2
  readyReplicas: 1
  replicas: 1
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  annotations:
    gce-actuator.dev/record: '{"v":1,"namespace":"openshift-machine-api","name":"rolling-tmjll","uid":"3f4ddfe0-bd2f-431e-9b90-bb8bc36b0c4d","project":"demo-project","zone":"us-central1-a","vm":"rolling-tmjll","credentials":"gcp-cloud-credentials","token":"cdfd1f326df9a163","attempt":0,"state":"built","instanceID":"8452370676383148158","applied":{"credentialsSecret":"7439f1d2","disks":"527254d7","disks[0].sizeGb":"2747b7c7","machineType":"ba868923","networkInterfaces":"badd2491","region":"2fd23ccb","userDataSecret":"32c055d3","zone":"b8c7372c"}}'
    machine.openshift.io/instance-state: RUNNING
  finalizers:
  - machine.machine.openshift.io
  generateName: rolling-
  labels:
    machine.openshift.io/cluster-api-cluster: test
    machine.openshift.io/cluster-api-machine-role: worker
    machine.openshift.io/cluster-api-machineset: rolling
    machine.openshift.io/instance-type: n2-standard-4
    machine.openshift.io/region: us-central1
    machine.openshift.io/zone: us-central1-a
  name: rolling-tmjll
  namespace: openshift-machine-api
  ownerReferences:
  - apiVersion: machine.openshift.io/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: MachineSet
    name: rolling
    uid: cabbf54c-bde4-49ce-b2d5-bf403478075a
spec:
  authoritativeAPI: MachineAPI
  lifecycleHooks: {}
  metadata: {}
  providerID: gce://demo-project/us-central1-a/rolling-tmjll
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
        labels: null
        sizeGb: 128
        type: pd-ssd
      kind: GCPMachineProviderSpec
      machineType: n2-standard-4
      metadata: {}
      networkInterfaces:
      - network: test-network
        subnetwork: test-subnet
      region: us-central1
      serviceAccounts: null
      shieldedInstanceConfig: {}
      userDataSecret:
        name: worker-user-data
      zone: us-central1-a
status:
  addresses:
  - address: 10.128.0.2
    type: InternalIP
  - address: rolling-tmjll.us-central1-a.c.demo-project.internal
    type: InternalDNS
  - address: rolling-tmjll.c.demo-project.internal
    type: InternalDNS
  - address: rolling-tmjll
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2027-01-02T03:52:52Z"
    status: "True"
    type: Drainable
  - lastTransitionTime: "2027-01-02T03:52:52Z"
    status: "True"
    type: InstanceExists
  - lastTransitionTime: "2027-01-02T03:52:52Z"
    reason: InstanceRunning
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2027-01-02T03:52:52Z"
    reason: UpToDate
    status: "True"
    type: SpecApplied
  - lastTransitionTime: "2027-01-02T03:52:52Z"
    reason: Understood
    status: "True"
    type: SpecUnderstood
  - lastTransitionTime: "2027-01-02T03:52:52Z"
    status: "True"
    type: Terminable
  lastUpdated: "2027-01-02T03:52:52Z"
  nodeRef:
    kind: Node
    name: rolling-tmjll
    uid: 09fef13a-3d0d-40bc-8381-525011002fab
  phase: Running
  providerStatus:
    conditions:
    - lastTransitionTime: "2027-01-02T03:52:52Z"
      message: machine successfully created
      reason: MachineCreationSucceeded
      status: "True"
      type: MachineCreated
    instanceId: rolling-tmjll
    instanceState: RUNNING
    metadata: {}
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  annotations:
    gce-actuator.dev/record: '{"v":1,"namespace":"openshift-machine-api","name":"rolling-w2ws2","uid":"a63f8235-33eb-441e-9846-bd845bd74e75","project":"demo-project","zone":"us-central1-a","vm":"rolling-w2ws2","credentials":"gcp-cloud-credentials","token":"33337980f501b411","attempt":0,"state":"built","instanceID":"5247026079952555281","applied":{"credentialsSecret":"7439f1d2","disks":"527254d7","disks[0].sizeGb":"2747b7c7","machineType":"ba868923","networkInterfaces":"badd2491","region":"2fd23ccb","userDataSecret":"35d70edf","zone":"b8c7372c"}}'
    gce-actuator.dev/replacement: '{"name":"rolling-w2ws2","set":"rolling","revision":"29ff9297"}'
    machine.openshift.io/instance-state: RUNNING
  finalizers:
  - machine.machine.openshift.io
  labels:
    gce-actuator.dev/surge: "true"
    machine.openshift.io/cluster-api-cluster: test
    machine.openshift.io/cluster-api-machine-role: worker
    machine.openshift.io/instance-type: n2-standard-4
    machine.openshift.io/region: us-central1
    machine.openshift.io/zone: us-central1-a
  name: rolling-w2ws2
  namespace: openshift-machine-api
  ownerReferences:
  - apiVersion: machine.openshift.io/v1beta1
    blockOwnerDeletion: true
    controller: true
    kind: MachineSet
    name: rolling
    uid: cabbf54c-bde4-49ce-b2d5-bf403478075a
spec:
  authoritativeAPI: MachineAPI
  lifecycleHooks: {}
  metadata: {}
  providerID: gce://demo-project/us-central1-a/rolling-w2ws2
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
        labels: null
        sizeGb: 128
        type: pd-ssd
      kind: GCPMachineProviderSpec
      machineType: n2-standard-4
      metadata: {}
      networkInterfaces:
      - network: test-network
        subnetwork: test-subnet
      region: us-central1
      serviceAccounts: null
      shieldedInstanceConfig: {}
      userDataSecret:
        name: broken
      zone: us-central1-a
status:
  addresses:
  - address: 10.128.0.3
    type: InternalIP
  - address: rolling-w2ws2.us-central1-a.c.demo-project.internal
    type: InternalDNS
  - address: rolling-w2ws2.c.demo-project.internal
    type: InternalDNS
  - address: rolling-w2ws2
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2027-01-02T03:52:53Z"
    status: "True"
    type: Drainable
  - lastTransitionTime: "2027-01-02T03:52:53Z"
    status: "True"
    type: InstanceExists
  - lastTransitionTime: "2027-01-02T03:52:53Z"
    reason: InstanceRunning
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2027-01-02T03:52:53Z"
    reason: UpToDate
    status: "True"
    type: SpecApplied
  - lastTransitionTime: "2027-01-02T03:52:53Z"
    reason: Understood
    status: "True"
    type: SpecUnderstood
  - lastTransitionTime: "2027-01-02T03:52:53Z"
    status: "True"
    type: Terminable
  lastUpdated: "2027-01-02T03:52:53Z"
  phase: Provisioned
  providerStatus:
    conditions:
    - lastTransitionTime: "2027-01-02T03:52:53Z"
      message: machine successfully created
      reason: MachineCreationSucceeded
      status: "True"
      type: MachineCreated
    instanceId: rolling-w2ws2
    instanceState: RUNNING
    metadata: {}
