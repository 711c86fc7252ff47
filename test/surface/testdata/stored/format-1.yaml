---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  annotations:
    gce-actuator.dev/external-address: pool:role=egress
    gce-actuator.dev/record: '{"v":1,"namespace":"openshift-machine-api","name":"egress-s8zs7","project":"demo-project","zone":"us-central1-a","vm":"egress-s8zs7","credentials":"gcp-cloud-credentials","token":"7507ceb7dff3eaea","attempt":0,"state":"built","instanceID":"6517706203002890035","applied":{"credentialsSecret":"7439f1d2","disks":"df97ee67","external-address":"e705c560","machineType":"ba868923","networkInterfaces":"d7764cbf","region":"2fd23ccb","resource-policies":"bf6dc052","serviceAccounts":"b5ea73f7","tags":"f064c7c1","userDataSecret":"32c055d3","zone":"b8c7372c"},"managed":{"tags":["demo-worker"]}}'
    gce-actuator.dev/resource-policies: nightly-snapshots
    machine.openshift.io/instance-state: RUNNING
  finalizers:
  - machine.machine.openshift.io
  labels:
    machine.openshift.io/cluster-api-cluster: demo
    machine.openshift.io/cluster-api-machine-role: worker
    machine.openshift.io/cluster-api-machineset: egress
    machine.openshift.io/instance-type: n2-standard-4
    machine.openshift.io/region: us-central1
    machine.openshift.io/zone: us-central1-a
  name: egress-s8zs7
  namespace: openshift-machine-api
spec:
  authoritativeAPI: MachineAPI
  lifecycleHooks: {}
  metadata:
    labels:
      node-role.kubernetes.io/worker: ""
  providerID: gce://demo-project/us-central1-a/egress-s8zs7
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
      machineType: n2-standard-4
      networkInterfaces:
      - network: egress-network
        subnetwork: egress-subnet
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
  - address: 10.40.0.4
    type: InternalIP
  - address: 198.18.0.3
    type: ExternalIP
  - address: egress-s8zs7.us-central1-a.c.demo-project.internal
    type: InternalDNS
  - address: egress-s8zs7.c.demo-project.internal
    type: InternalDNS
  - address: egress-s8zs7
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-25T13:50:40Z"
    status: "True"
    type: Drainable
  - lastTransitionTime: "2026-12-25T13:50:45Z"
    status: "True"
    type: InstanceExists
  - lastTransitionTime: "2026-12-25T13:50:45Z"
    reason: InstanceRunning
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2026-12-25T13:50:45Z"
    reason: UpToDate
    status: "True"
    type: SpecApplied
  - lastTransitionTime: "2026-12-25T13:50:40Z"
    reason: Understood
    status: "True"
    type: SpecUnderstood
  - lastTransitionTime: "2026-12-25T13:50:40Z"
    status: "True"
    type: Terminable
  lastUpdated: "2026-12-25T13:50:45Z"
  nodeRef:
    kind: Node
    name: egress-s8zs7
    uid: acaf2be3-3516-4e7b-a220-a14020ef1124
  phase: Running
  providerStatus:
    conditions:
    - lastTransitionTime: "2026-12-25T13:50:45Z"
      message: machine successfully created
      reason: MachineCreationSucceeded
      status: "True"
      type: MachineCreated
    instanceId: egress-s8zs7
    instanceState: RUNNING
    metadata: {}
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  annotations:
    gce-actuator.dev/fallback: machineType=n1-standard-8
    gce-actuator.dev/record: '{"v":1,"namespace":"openshift-machine-api","name":"every-field","project":"demo-project","zone":"us-central1-b","vm":"every-field","credentials":"gcp-cloud-credentials","token":"b220c3ae8de90819","attempt":1,"state":"built","instanceID":"5746704842531262385","fallback":"machineType=n1-standard-8","applied":{"canIPForward":"b5bea41b","confidentialCompute":"3bff69bd","credentialsSecret":"7439f1d2","disks":"6c973943","gcpMetadata":"4816bcee","gpus":"0c954829","labels":"a13b8de7","loadBalancer":"demo-master-us-central1-b/demo-api-internal","machineType":"7f82c60e","networkInterfaces":"0df768b1","onHostMaintenance":"504eadff","projectID":"687e6517","provisioningModel":"d55c3226","region":"2fd23ccb","reservation":"30a0924a","resource-policies":"bf6dc052","resourceManagerTags":"922ad2bb","restartPolicy":"4c8a2083","serviceAccounts":"cc55e70f","shieldedInstanceConfig":"3189e142","tags":"0473ef2d","targetPools":"c569bafc","userDataSecret":"32c055d3","zone":"e2022416"},"managed":{"labels":["team"],"tags":["a","b"],"metadata":["k"],"targetPools":["pool"],"instanceGroups":["demo-master-us-central1-b"]}}'
    gce-actuator.dev/reservation: none
    gce-actuator.dev/resource-policies: nightly-snapshots
    machine.openshift.io/instance-state: RUNNING
  finalizers:
  - machine.machine.openshift.io
  labels:
    machine.openshift.io/cluster-api-cluster: demo
    machine.openshift.io/cluster-api-machine-role: master
    machine.openshift.io/instance-type: n1-standard-8
    machine.openshift.io/interruptible-instance: ""
    machine.openshift.io/region: us-central1
    machine.openshift.io/zone: us-central1-b
  name: every-field
  namespace: openshift-machine-api
spec:
  authoritativeAPI: MachineAPI
  lifecycleHooks: {}
  metadata:
    labels:
      machine.openshift.io/interruptible-instance: ""
  providerID: gce://demo-project/us-central1-b/every-field
  providerSpec:
    value:
      canIPForward: true
      confidentialCompute: Disabled
      credentialsSecret:
        name: gcp-cloud-credentials
      disks:
      - autoDelete: true
        boot: true
        encryptionKey:
          kmsKey:
            keyRing: r
            location: us-central1
            name: k
        image: os
        labels:
          disk: boot
        sizeGb: 64
        type: pd-ssd
      gcpMetadata:
      - key: k
        value: v
      gpus:
      - count: 1
        type: nvidia-tesla-t4
      labels:
        team: a
      machineType: n1-standard-4
      networkInterfaces:
      - network: net
        publicIP: true
        subnetwork: sub
      onHostMaintenance: Terminate
      projectID: demo-project
      provisioningModel: Spot
      region: us-central1
      resourceManagerTags:
      - key: env
        parentID: demo-project
        value: test
      restartPolicy: Never
      serviceAccounts:
      - email: w@demo-project.iam.gserviceaccount.com
        scopes:
        - https://www.googleapis.com/auth/cloud-platform
      shieldedInstanceConfig:
        secureBoot: Enabled
      tags:
      - b
      - a
      targetPools:
      - pool
      userDataSecret:
        name: worker-user-data
      zone: us-central1-b
status:
  addresses:
  - address: 10.128.0.2
    type: InternalIP
  - address: 198.18.0.5
    type: ExternalIP
  - address: every-field.us-central1-b.c.demo-project.internal
    type: InternalDNS
  - address: every-field.c.demo-project.internal
    type: InternalDNS
  - address: every-field
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-25T13:50:40Z"
    status: "True"
    type: Drainable
  - lastTransitionTime: "2026-12-25T13:50:46Z"
    status: "True"
    type: InstanceExists
  - lastTransitionTime: "2026-12-25T13:50:46Z"
    message: Built with fallback machineType=n1-standard-8.
    reason: InstanceRunning
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2026-12-25T13:50:46Z"
    reason: UpToDate
    status: "True"
    type: SpecApplied
  - lastTransitionTime: "2026-12-25T13:50:40Z"
    reason: Understood
    status: "True"
    type: SpecUnderstood
  - lastTransitionTime: "2026-12-25T13:50:40Z"
    status: "True"
    type: Terminable
  lastUpdated: "2026-12-25T13:50:46Z"
  nodeRef:
    kind: Node
    name: every-field
    uid: f9e053ca-b515-4e53-ae18-f9f3a2369d46
  phase: Running
  providerStatus:
    conditions:
    - lastTransitionTime: "2026-12-25T13:50:46Z"
      message: machine successfully created
      reason: MachineCreationSucceeded
      status: "True"
      type: MachineCreated
    instanceId: every-field
    instanceState: RUNNING
    metadata: {}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata:
  annotations:
    cnrm.cloud.google.com/project-id: demo-project
    gce-actuator.dev/claimed-by: Machine/egress-s8zs7
    gce-actuator.dev/record: '{"object":"openshift-machine-api/egress-3","project":"demo-project","location":"us-central1","name":"egress-3","origin":"Created","id":"6532028347405268031","applied":"e8476739fc78"}'
  finalizers:
  - cnrm.cloud.google.com/finalizer
  labels:
    role: egress
  name: egress-3
  namespace: openshift-machine-api
spec:
  location: us-central1
status:
  conditions:
  - lastTransitionTime: "2026-12-25T13:50:39Z"
    message: The resource is up to date.
    reason: UpToDate
    status: "True"
    type: Ready
  creationTimestamp: "2026-12-25T05:50:39.379-08:00"
  labelFingerprint: 2hIL9kaEmbo=
  observedGeneration: 1
  observedState:
    address: 198.18.0.3
  selfLink: https://www.googleapis.com/compute/v1/projects/demo-project/regions/us-central1/addresses/egress-3
  users:
  - https://www.googleapis.com/compute/v1/projects/demo-project/zones/us-central1-a/instances/egress-s8zs7
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeResourcePolicy
metadata:
  annotations:
    cnrm.cloud.google.com/project-id: demo-project
    gce-actuator.dev/record: '{"object":"openshift-machine-api/nightly-snapshots","project":"demo-project","location":"us-central1","name":"nightly-snapshots","origin":"Created","id":"6018027440424182931","applied":"2fe210cf5c80"}'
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
        startTime: "04:00"
status:
  conditions:
  - lastTransitionTime: "2026-12-25T13:50:40Z"
    message: The resource is up to date.
    reason: UpToDate
    status: "True"
    type: Ready
  observedGeneration: 1
  selfLink: https://www.googleapis.com/compute/v1/projects/demo-project/regions/us-central1/resourcePolicies/nightly-snapshots
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeSubnetwork
metadata:
  annotations:
    cnrm.cloud.google.com/project-id: demo-project
    gce-actuator.dev/record: '{"object":"openshift-machine-api/egress-subnet","project":"demo-project","location":"us-central1","name":"egress-subnet","origin":"Created","id":"7938369769402063058","links":{"spec.networkRef":{"path":"projects/demo-project/global/networks/egress-network"}},"applied":"7e69e2e2072f"}'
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
  - lastTransitionTime: "2026-12-25T13:50:40Z"
    message: The resource is up to date.
    reason: UpToDate
    status: "True"
    type: Ready
  creationTimestamp: "2026-12-25T05:50:40.365-08:00"
  fingerprint: TGI6-HgzVOc=
  gatewayAddress: 10.40.0.1
  observedGeneration: 1
  selfLink: https://www.googleapis.com/compute/v1/projects/demo-project/regions/us-central1/subnetworks/egress-subnet
---
apiVersion: gkehub.cnrm.cloud.google.com/v1beta1
kind: GKEHubFeatureMembership
metadata:
  annotations:
    gce-actuator.dev/record: '{"object":"openshift-machine-api/mesh","project":"demo-project","location":"global","feature":"servicemesh","name":"locations/global/memberships/demo","origin":"Created","links":{"spec.featureRef":{"path":"projects/demo-project/locations/global/features/servicemesh"},"spec.membershipRef":{"path":"projects/demo-project/locations/global/memberships/demo"},"spec.projectRef":{"path":"projects/demo-project"}},"applied":"0f998eedb471"}'
  finalizers:
  - cnrm.cloud.google.com/finalizer
  name: mesh
  namespace: openshift-machine-api
spec:
  featureRef:
    external: projects/demo-project/locations/global/features/servicemesh
  location: global
  membershipRef:
    external: projects/demo-project/locations/global/memberships/demo
  mesh:
    management: MANAGEMENT_AUTOMATIC
  projectRef:
    external: projects/demo-project
status:
  conditions:
  - lastTransitionTime: "2026-12-25T13:50:41Z"
    message: The resource is up to date.
    reason: UpToDate
    status: "True"
    type: Ready
  observedGeneration: 1
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCECluster
metadata:
  annotations: {}
  labels:
    cluster.x-k8s.io/cluster-name: demo
  name: demo
  namespace: openshift-machine-api
spec:
  controlPlaneEndpoint:
    host: api.sandbox.invalid
    port: 6443
  credentialsSecret:
    name: gcp-cloud-credentials
  network:
    network: demo-network
    subnetwork: demo-worker-subnet
  region: us-central1
status:
  conditions:
  - lastTransitionTime: "2026-12-25T13:50:43Z"
    message: ""
    observedGeneration: 1
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-25T13:50:43Z"
    message: ""
    observedGeneration: 1
    reason: NotPaused
    status: "False"
    type: Paused
  failureDomains:
  - controlPlane: true
    name: us-central1-a
  - controlPlane: true
    name: us-central1-b
  - controlPlane: true
    name: us-central1-c
  - controlPlane: true
    name: us-central1-f
  initialization:
    provisioned: true
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: GCEMachineTemplate.infrastructure.gce-actuator.dev
    cluster.x-k8s.io/cloned-from-name: demo-small
    gce-actuator.dev/record: '{"v":1,"namespace":"openshift-machine-api","name":"demo-workers-62b8j-x7ztt","project":"demo-project","zone":"us-central1-b","vm":"demo-workers-62b8j-x7ztt","credentials":"gcp-cloud-credentials","token":"5e5c6d60a58fceb1","attempt":0,"state":"built","instanceID":"4840042183113174462","applied":{"credentialsSecret":"7439f1d2","disks":"faed4e0c","machineType":"4a5e1e8f","networkInterfaces":"b6f0259b","userDataSecret":"e798787a","zone":"e2022416"}}'
  finalizers:
  - infrastructure.gce-actuator.dev/instance
  labels:
    cluster.x-k8s.io/cluster-name: demo
    cluster.x-k8s.io/deployment-name: demo-workers
    cluster.x-k8s.io/set-name: demo-workers-62b8j
    machine-template-hash: 3840524392-62b8j
  name: demo-workers-62b8j-x7ztt
  namespace: openshift-machine-api
spec:
  disks:
  - autoDelete: true
    boot: true
    image: demo-node-image
    sizeGb: 50
    type: pd-balanced
  machineType: e2-standard-2
  providerID: gce://demo-project/us-central1-b/demo-workers-62b8j-x7ztt
status:
  addresses:
  - address: 10.128.0.2
    type: InternalIP
  - address: demo-workers-62b8j-x7ztt.us-central1-b.c.demo-project.internal
    type: InternalDNS
  - address: demo-workers-62b8j-x7ztt.c.demo-project.internal
    type: InternalDNS
  - address: demo-workers-62b8j-x7ztt
    type: InternalDNS
  conditions:
  - lastTransitionTime: "2026-12-25T13:50:51Z"
    message: ""
    observedGeneration: 2
    reason: InstanceRunning
    status: "True"
    type: InstanceReady
  - lastTransitionTime: "2026-12-25T13:50:49Z"
    message: ""
    observedGeneration: 2
    reason: Understood
    status: "True"
    type: SpecUnderstood
  - lastTransitionTime: "2026-12-25T13:50:49Z"
    message: ""
    observedGeneration: 2
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2026-12-25T13:50:51Z"
    message: ""
    observedGeneration: 2
    reason: InstanceRunning
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-25T13:50:51Z"
    message: ""
    observedGeneration: 2
    reason: UpToDate
    status: "True"
    type: SpecApplied
  failureDomain: us-central1-b
  initialization:
    provisioned: true
  instanceState: RUNNING
  machineType: e2-standard-2
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  annotations: {}
  labels:
    cluster.x-k8s.io/cluster-name: demo
  name: demo-small
  namespace: openshift-machine-api
spec:
  template:
    spec:
      disks:
      - autoDelete: true
        boot: true
        image: demo-node-image
        sizeGb: 50
        type: pd-balanced
      machineType: e2-standard-2
status:
  capacity:
    cpu: "2"
    ephemeral-storage: 50Gi
    memory: 8Gi
  conditions:
  - lastTransitionTime: "2026-12-25T13:50:47Z"
    message: ""
    observedGeneration: 1
    reason: Known
    status: "True"
    type: CapacityKnown
  nodeInfo:
    architecture: amd64
    operatingSystem: linux
