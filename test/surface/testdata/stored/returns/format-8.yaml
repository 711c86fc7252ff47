---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  creationTimestamp: '2027-01-02T03:41:09Z'
  finalizers:
  - cluster.cluster.x-k8s.io
  generation: 2
  name: shop
  namespace: test-007
  uid: e4715288-b218-4db5-b1be-e4106b06bd13
spec:
  controlPlaneEndpoint:
    host: api.shop.invalid
    port: 6443
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: SandboxControlPlane
    name: shop
  infrastructureRef:
    apiGroup: infrastructure.gce-actuator.dev
    kind: GCECluster
    name: shop
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  annotations:
    gce-actuator.dev/return-after: 1h
    machinedeployment.clusters.x-k8s.io/revision: '1'
  creationTimestamp: '2027-01-02T03:41:13Z'
  finalizers:
  - cluster.x-k8s.io/machinedeployment
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: shop
  name: workers
  namespace: test-007
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: shop
    uid: e4715288-b218-4db5-b1be-e4106b06bd13
  uid: 4d1f119c-a604-4a73-8214-b4a8e8c8328f
spec:
  clusterName: shop
  replicas: 1
  rollout:
    strategy:
      rollingUpdate:
        maxSurge: 1
        maxUnavailable: 0
      type: RollingUpdate
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: shop
      pool: workers
  template:
    metadata:
      labels:
        cluster.x-k8s.io/cluster-name: shop
        pool: workers
    spec:
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: join
        dataSecretName: bootstrap
      clusterName: shop
      failureDomain: us-central1-a
      infrastructureRef:
        apiGroup: infrastructure.gce-actuator.dev
        kind: GCEMachineTemplate
        name: mixed
status:
  availableReplicas: 0
  conditions:
  - lastTransitionTime: '2027-01-02T03:41:40Z'
    message: 0 available replicas, at least 1 required (spec.strategy.rollout.maxUnavailable is 0, spec.replicas is 1)
    observedGeneration: 1
    reason: NotAvailable
    status: 'False'
    type: Available
  - lastTransitionTime: '2027-01-02T03:41:16Z'
    message: ''
    observedGeneration: 1
    reason: NotRollingOut
    status: 'False'
    type: RollingOut
  - lastTransitionTime: '2027-01-02T03:41:16Z'
    message: ''
    observedGeneration: 1
    reason: NotRemediating
    status: 'False'
    type: Remediating
  - lastTransitionTime: '2027-01-02T03:41:16Z'
    message: ''
    observedGeneration: 1
    reason: NotScalingDown
    status: 'False'
    type: ScalingDown
  - lastTransitionTime: '2027-01-02T03:41:21Z'
    message: ''
    observedGeneration: 1
    reason: NotScalingUp
    status: 'False'
    type: ScalingUp
  - lastTransitionTime: '2027-01-02T03:41:38Z'
    message: "* Machine workers-p6fsf-g48mf:\n  * Deleting: Machine deletion in progress, stage: WaitingForPreDrainHook"
    observedGeneration: 1
    reason: NotReady
    status: 'False'
    type: MachinesReady
  - lastTransitionTime: '2027-01-02T03:41:16Z'
    message: ''
    observedGeneration: 1
    reason: UpToDate
    status: 'True'
    type: MachinesUpToDate
  - lastTransitionTime: '2027-01-02T03:41:38Z'
    message: ''
    observedGeneration: 1
    reason: FirstChoice
    status: 'True'
    type: MachinesOnFirstChoice
  - lastTransitionTime: '2027-01-02T03:41:14Z'
    message: ''
    observedGeneration: 1
    reason: NotPaused
    status: 'False'
    type: Paused
  - lastTransitionTime: '2027-01-02T03:41:16Z'
    message: ''
    observedGeneration: 1
    reason: NotDeleting
    status: 'False'
    type: Deleting
  observedGeneration: 1
  phase: Running
  readyReplicas: 0
  replicas: 1
  selector: cluster.x-k8s.io/cluster-name=shop,pool=workers
  upToDateReplicas: 1
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineSet
metadata:
  annotations:
    cluster.x-k8s.io/disable-machine-create: 'false'
    gce-actuator.dev/record: '{"v":1,"revision":"e8e23c6e"}'
    gce-actuator.dev/return-after: 1h
    machinedeployment.clusters.x-k8s.io/desired-replicas: '1'
    machinedeployment.clusters.x-k8s.io/max-replicas: '2'
    machinedeployment.clusters.x-k8s.io/revision: '1'
  creationTimestamp: '2027-01-02T03:41:16Z'
  finalizers:
  - cluster.x-k8s.io/machineset
  generation: 1
  labels:
    cluster.x-k8s.io/cluster-name: shop
    cluster.x-k8s.io/deployment-name: workers
    machine-template-hash: 1198970018-p6fsf
    pool: workers
  name: workers-p6fsf
  namespace: test-007
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: MachineDeployment
    name: workers
    uid: 4d1f119c-a604-4a73-8214-b4a8e8c8328f
  uid: 6763e92e-1409-45e8-bfa8-90a8508eba96
spec:
  clusterName: shop
  replicas: 1
  selector:
    matchLabels:
      cluster.x-k8s.io/cluster-name: shop
      machine-template-hash: 1198970018-p6fsf
      pool: workers
  template:
    metadata:
      labels:
        cluster.x-k8s.io/cluster-name: shop
        machine-template-hash: 1198970018-p6fsf
        pool: workers
    spec:
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: join
        dataSecretName: bootstrap
      clusterName: shop
      failureDomain: us-central1-a
      infrastructureRef:
        apiGroup: infrastructure.gce-actuator.dev
        kind: GCEMachineTemplate
        name: mixed
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  annotations:
    cluster.x-k8s.io/delete-machine: workers-p6fsf/workers-p6fsf-vzklp
    pre-drain.delete.hook.machine.cluster.x-k8s.io/test: ''
    pre-terminate.delete.hook.machine.cluster.x-k8s.io/gce-actuator-return: workers-p6fsf/workers-p6fsf-vzklp
  creationTimestamp: '2027-01-02T03:41:19Z'
  deletionGracePeriodSeconds: 0
  deletionTimestamp: '2027-01-02T03:41:37Z'
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 3
  labels:
    cluster.x-k8s.io/cluster-name: shop
    cluster.x-k8s.io/deployment-name: workers
    cluster.x-k8s.io/set-name: workers-p6fsf
    machine-template-hash: 1198970018-p6fsf
    pool: workers
  name: workers-p6fsf-g48mf
  namespace: test-007
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: MachineSet
    name: workers-p6fsf
    uid: 6763e92e-1409-45e8-bfa8-90a8508eba96
  uid: f9d3e476-5177-46a5-856a-bf200f035fec
spec:
  bootstrap:
    configRef:
      apiGroup: bootstrap.cluster.x-k8s.io
      kind: KubeadmConfig
      name: workers-p6fsf-g48mf
    dataSecretName: bootstrap
  clusterName: shop
  deletion:
    nodeDeletionTimeoutSeconds: 10
  failureDomain: us-central1-a
  infrastructureRef:
    apiGroup: infrastructure.gce-actuator.dev
    kind: GCEMachine
    name: workers-p6fsf-g48mf
  providerID: gce://project-007/us-central1-a/workers-p6fsf-g48mf
status:
  addresses:
  - address: 10.128.0.2
    type: InternalIP
  - address: workers-p6fsf-g48mf.us-central1-a.c.project-007.internal
    type: InternalDNS
  - address: workers-p6fsf-g48mf.c.project-007.internal
    type: InternalDNS
  - address: workers-p6fsf-g48mf
    type: InternalDNS
  conditions:
  - lastTransitionTime: '2027-01-02T03:41:37Z'
    message: ''
    observedGeneration: 3
    reason: NotReady
    status: 'False'
    type: Available
  - lastTransitionTime: '2027-01-02T03:41:37Z'
    message: '* Deleting: Machine deletion in progress, stage: WaitingForPreDrainHook'
    observedGeneration: 3
    reason: NotReady
    status: 'False'
    type: Ready
  - lastTransitionTime: '2027-01-02T03:41:20Z'
    message: ''
    observedGeneration: 3
    reason: UpToDate
    status: 'True'
    type: UpToDate
  - lastTransitionTime: '2027-01-02T03:41:20Z'
    message: ''
    observedGeneration: 3
    reason: Ready
    status: 'True'
    type: BootstrapConfigReady
  - lastTransitionTime: '2027-01-02T03:41:24Z'
    message: The machine runs on a fallback, machineType=e2-standard-4, because its first choice, n2-standard-4 with the provisioning model STANDARD, could not be had.
    observedGeneration: 3
    reason: InstanceRunning
    status: 'True'
    type: InfrastructureReady
  - lastTransitionTime: '2027-01-02T03:41:25Z'
    message: ''
    observedGeneration: 3
    reason: NodeHealthy
    status: 'True'
    type: NodeHealthy
  - lastTransitionTime: '2027-01-02T03:41:24Z'
    message: ''
    observedGeneration: 3
    reason: NodeReady
    status: 'True'
    type: NodeReady
  - lastTransitionTime: '2027-01-02T03:41:20Z'
    message: ''
    observedGeneration: 3
    reason: NotUpdating
    status: 'False'
    type: Updating
  - lastTransitionTime: '2027-01-02T03:41:19Z'
    message: ''
    observedGeneration: 3
    reason: NotPaused
    status: 'False'
    type: Paused
  - lastTransitionTime: '2027-01-02T03:41:37Z'
    message: 'Waiting for pre-drain hooks to succeed (hooks: pre-drain.delete.hook.machine.cluster.x-k8s.io/test)'
    observedGeneration: 3
    reason: WaitingForPreDrainHook
    status: 'True'
    type: Deleting
  failureDomain: us-central1-a
  initialization:
    bootstrapDataSecretCreated: true
    infrastructureProvisioned: true
  lastUpdated: '2027-01-02T03:41:37Z'
  nodeInfo:
    architecture: amd64
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.34.3
    machineID: ''
    operatingSystem: linux
    osImage: simulated
    systemUUID: ''
  nodeRef:
    name: workers-p6fsf-g48mf
  observedGeneration: 3
  phase: Deleting
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  annotations:
    cluster.x-k8s.io/skip-remediation: ''
    gce-actuator.dev/replacement: '{"name":"workers-p6fsf-vzklp","set":"workers-p6fsf","revision":"e8e23c6e","return":true}'
  creationTimestamp: '2027-01-02T03:41:30Z'
  finalizers:
  - machine.cluster.x-k8s.io
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: shop
    gce-actuator.dev/surge: 'true'
  name: workers-p6fsf-vzklp
  namespace: test-007
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: shop
    uid: e4715288-b218-4db5-b1be-e4106b06bd13
  uid: 1a2ffdb6-c38e-444f-a010-bbdd0c1babf4
spec:
  bootstrap:
    configRef:
      apiGroup: bootstrap.cluster.x-k8s.io
      kind: KubeadmConfig
      name: workers-p6fsf-vzklp
    dataSecretName: bootstrap
  clusterName: shop
  deletion:
    nodeDeletionTimeoutSeconds: 10
  failureDomain: us-central1-a
  infrastructureRef:
    apiGroup: infrastructure.gce-actuator.dev
    kind: GCEMachine
    name: workers-p6fsf-vzklp
  providerID: gce://project-007/us-central1-a/workers-p6fsf-vzklp
status:
  addresses:
  - address: 10.128.0.3
    type: InternalIP
  - address: workers-p6fsf-vzklp.us-central1-a.c.project-007.internal
    type: InternalDNS
  - address: workers-p6fsf-vzklp.c.project-007.internal
    type: InternalDNS
  - address: workers-p6fsf-vzklp
    type: InternalDNS
  conditions:
  - lastTransitionTime: '2027-01-02T03:41:33Z'
    message: ''
    observedGeneration: 2
    reason: Available
    status: 'True'
    type: Available
  - lastTransitionTime: '2027-01-02T03:41:33Z'
    message: ''
    observedGeneration: 2
    reason: Ready
    status: 'True'
    type: Ready
  - lastTransitionTime: '2027-01-02T03:41:31Z'
    message: ''
    observedGeneration: 2
    reason: Ready
    status: 'True'
    type: BootstrapConfigReady
  - lastTransitionTime: '2027-01-02T03:41:33Z'
    message: ''
    observedGeneration: 2
    reason: InstanceRunning
    status: 'True'
    type: InfrastructureReady
  - lastTransitionTime: '2027-01-02T03:41:33Z'
    message: ''
    observedGeneration: 2
    reason: NodeHealthy
    status: 'True'
    type: NodeHealthy
  - lastTransitionTime: '2027-01-02T03:41:32Z'
    message: ''
    observedGeneration: 2
    reason: NodeReady
    status: 'True'
    type: NodeReady
  - lastTransitionTime: '2027-01-02T03:41:31Z'
    message: ''
    observedGeneration: 2
    reason: NotUpdating
    status: 'False'
    type: Updating
  - lastTransitionTime: '2027-01-02T03:41:30Z'
    message: ''
    observedGeneration: 2
    reason: NotPaused
    status: 'False'
    type: Paused
  - lastTransitionTime: '2027-01-02T03:41:31Z'
    message: ''
    observedGeneration: 2
    reason: NotDeleting
    status: 'False'
    type: Deleting
  failureDomain: us-central1-a
  initialization:
    bootstrapDataSecretCreated: true
    infrastructureProvisioned: true
  lastUpdated: '2027-01-02T03:41:33Z'
  nodeInfo:
    architecture: amd64
    bootID: ''
    containerRuntimeVersion: ''
    kernelVersion: ''
    kubeProxyVersion: ''
    kubeletVersion: v1.34.3
    machineID: ''
    operatingSystem: linux
    osImage: simulated
    systemUUID: ''
  nodeRef:
    name: workers-p6fsf-vzklp
  observedGeneration: 2
  phase: Running
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: GCEMachineTemplate.infrastructure.gce-actuator.dev
    cluster.x-k8s.io/cloned-from-name: mixed
    gce-actuator.dev/record: '{"v":1,"namespace":"test-007","name":"workers-p6fsf-g48mf","uid":"8457bb68-e6a8-4451-be73-e3e7ddae33ba","project":"project-007","zone":"us-central1-a","vm":"workers-p6fsf-g48mf","credentials":"gcp-cloud-credentials","token":"946932eb06e674ba","attempt":1,"state":"built","instanceID":"8773421706808261001","fallback":"machineType=e2-standard-4","applied":{"credentialsSecret":"7439f1d2","disks":"faae5225","disks[0].sizeGb":"1a656259","machineType":"ba868923","networkInterfaces":"262a034b","userDataSecret":"a72a08e7","zone":"b8c7372c"}}'
  creationTimestamp: '2027-01-02T03:41:18Z'
  finalizers:
  - infrastructure.gce-actuator.dev/instance
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: shop
    cluster.x-k8s.io/deployment-name: workers
    cluster.x-k8s.io/set-name: workers-p6fsf
    machine-template-hash: 1198970018-p6fsf
    pool: workers
  name: workers-p6fsf-g48mf
  namespace: test-007
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    blockOwnerDeletion: true
    controller: true
    kind: Machine
    name: workers-p6fsf-g48mf
    uid: f9d3e476-5177-46a5-856a-bf200f035fec
  uid: 8457bb68-e6a8-4451-be73-e3e7ddae33ba
spec:
  disks:
  - autoDelete: true
    boot: true
    image: node
    sizeGb: 50
  fallback:
  - machineType: e2-standard-4
  machineType: n2-standard-4
  providerID: gce://project-007/us-central1-a/workers-p6fsf-g48mf
status:
  addresses:
  - address: 10.128.0.2
    type: InternalIP
  - address: workers-p6fsf-g48mf.us-central1-a.c.project-007.internal
    type: InternalDNS
  - address: workers-p6fsf-g48mf.c.project-007.internal
    type: InternalDNS
  - address: workers-p6fsf-g48mf
    type: InternalDNS
  conditions:
  - lastTransitionTime: '2027-01-02T03:41:24Z'
    message: Built with fallback machineType=e2-standard-4.
    observedGeneration: 2
    reason: InstanceRunning
    status: 'True'
    type: InstanceReady
  - lastTransitionTime: '2027-01-02T03:41:20Z'
    message: ''
    observedGeneration: 2
    reason: Understood
    status: 'True'
    type: SpecUnderstood
  - lastTransitionTime: '2027-01-02T03:41:20Z'
    message: ''
    observedGeneration: 2
    reason: NotPaused
    status: 'False'
    type: Paused
  - lastTransitionTime: '2027-01-02T03:41:24Z'
    message: The machine runs on a fallback, machineType=e2-standard-4, because its first choice, n2-standard-4 with the provisioning model STANDARD, could not be had.
    observedGeneration: 2
    reason: InstanceRunning
    status: 'True'
    type: Ready
  - lastTransitionTime: '2027-01-02T03:41:24Z'
    message: ''
    observedGeneration: 2
    reason: UpToDate
    status: 'True'
    type: SpecApplied
  - lastTransitionTime: '2027-01-02T03:41:24Z'
    message: The machine runs on a fallback, machineType=e2-standard-4, because its first choice, n2-standard-4 with the provisioning model STANDARD, could not be had.
    observedGeneration: 2
    reason: FirstChoiceUnavailable
    status: 'True'
    type: OnFallback
  failureDomain: us-central1-a
  initialization:
    provisioned: true
  instanceState: RUNNING
  machineType: e2-standard-4
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachine
metadata:
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: GCEMachineTemplate.infrastructure.gce-actuator.dev
    cluster.x-k8s.io/cloned-from-name: mixed
    gce-actuator.dev/record: '{"v":1,"namespace":"test-007","name":"workers-p6fsf-vzklp","uid":"7459df36-0436-493f-8010-274ad3a0ed20","project":"project-007","zone":"us-central1-a","vm":"workers-p6fsf-vzklp","credentials":"gcp-cloud-credentials","token":"90d78eb0c0a50156","attempt":0,"state":"built","instanceID":"6974418532374463151","applied":{"credentialsSecret":"7439f1d2","disks":"faae5225","disks[0].sizeGb":"1a656259","machineType":"ba868923","networkInterfaces":"262a034b","userDataSecret":"a72a08e7","zone":"b8c7372c"}}'
  creationTimestamp: '2027-01-02T03:41:30Z'
  finalizers:
  - infrastructure.gce-actuator.dev/instance
  generation: 2
  labels:
    cluster.x-k8s.io/cluster-name: shop
  name: workers-p6fsf-vzklp
  namespace: test-007
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    controller: true
    kind: Machine
    name: workers-p6fsf-vzklp
    uid: 1a2ffdb6-c38e-444f-a010-bbdd0c1babf4
  uid: 7459df36-0436-493f-8010-274ad3a0ed20
spec:
  disks:
  - autoDelete: true
    boot: true
    image: node
    sizeGb: 50
  fallback:
  - machineType: e2-standard-4
  machineType: n2-standard-4
  providerID: gce://project-007/us-central1-a/workers-p6fsf-vzklp
status:
  addresses:
  - address: 10.128.0.3
    type: InternalIP
  - address: workers-p6fsf-vzklp.us-central1-a.c.project-007.internal
    type: InternalDNS
  - address: workers-p6fsf-vzklp.c.project-007.internal
    type: InternalDNS
  - address: workers-p6fsf-vzklp
    type: InternalDNS
  conditions:
  - lastTransitionTime: '2027-01-02T03:41:33Z'
    message: ''
    observedGeneration: 2
    reason: InstanceRunning
    status: 'True'
    type: InstanceReady
  - lastTransitionTime: '2027-01-02T03:41:30Z'
    message: ''
    observedGeneration: 2
    reason: Understood
    status: 'True'
    type: SpecUnderstood
  - lastTransitionTime: '2027-01-02T03:41:30Z'
    message: ''
    observedGeneration: 2
    reason: NotPaused
    status: 'False'
    type: Paused
  - lastTransitionTime: '2027-01-02T03:41:33Z'
    message: ''
    observedGeneration: 2
    reason: InstanceRunning
    status: 'True'
    type: Ready
  - lastTransitionTime: '2027-01-02T03:41:33Z'
    message: ''
    observedGeneration: 2
    reason: UpToDate
    status: 'True'
    type: SpecApplied
  failureDomain: us-central1-a
  initialization:
    provisioned: true
  instanceState: RUNNING
  machineType: n2-standard-4
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  creationTimestamp: '2027-01-02T03:41:13Z'
  generation: 1
  name: mixed
  namespace: test-007
  ownerReferences:
  - apiVersion: cluster.x-k8s.io/v1beta2
    kind: Cluster
    name: shop
    uid: e4715288-b218-4db5-b1be-e4106b06bd13
  uid: 871fecef-e6a2-44e7-aa79-8c64f9ff730e
spec:
  template:
    spec:
      disks:
      - autoDelete: true
        boot: true
        image: node
        sizeGb: 50
      fallback:
      - machineType: e2-standard-4
      machineType: n2-standard-4
