# The machines of the fleet at rest. There are no Spot VMs to be had, so those that ask for one get their fallback.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: pooled
  labels: {machine.openshift.io/cluster-api-cluster: test}
spec:
  replicas: 2
  selector:
    matchLabels: {set: pooled}
  template:
    metadata:
      labels: {set: pooled, machine.openshift.io/cluster-api-cluster: test}
      annotations:
        gce-actuator.dev/external-address: pool:role=egress
    spec:
      providerSpec:
        value:
          apiVersion: machine.openshift.io/v1beta1
          kind: GCPMachineProviderSpec
          region: us-central1
          zone: us-central1-a
          machineType: n2-standard-4
          credentialsSecret: {name: gcp-cloud-credentials}
          userDataSecret: {name: worker-user-data}
          disks: [{boot: true, autoDelete: true, sizeGb: 128, type: pd-ssd, image: node}]
          networkInterfaces: [{network: default, subnetwork: nodes}]
---
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: options
  labels: {machine.openshift.io/cluster-api-cluster: test}
  annotations:
    gce-actuator.dev/internal-address: inner
    gce-actuator.dev/resource-policies: created,acquired
    gce-actuator.dev/fallback: machineType=n2-standard-2+provisioningModel=Standard
    gce-actuator.dev/on-stockout: Wait
    gce-actuator.dev/reservation: none
    gce-actuator.dev/paused: "false"
spec:
  providerSpec:
    value:
      apiVersion: machine.openshift.io/v1beta1
      kind: GCPMachineProviderSpec
      region: us-central1
      zone: us-central1-a
      machineType: n2-standard-4
      credentialsSecret: {name: gcp-cloud-credentials}
      userDataSecret: {name: worker-user-data}
      networkInterfaces: [{network: fleet, subnetwork: created}]
      disks:
        - {boot: true, autoDelete: true, sizeGb: 128, type: pd-ssd, image: node, labels: {disk: boot}}
        - {autoDelete: true, sizeGb: 200, type: pd-balanced}
      serviceAccounts:
        - {email: worker@$PROJECT.iam.gserviceaccount.com, scopes: [https://www.googleapis.com/auth/cloud-platform]}
      labels: {team: web}
      tags: [worker]
      gcpMetadata: [{key: enable-oslogin, value: "true"}]
      targetPools: [ingress]
      canIPForward: true
      shieldedInstanceConfig: {secureBoot: Enabled}
      provisioningModel: Spot
      onHostMaintenance: Terminate
---
# The test changes its machine type before the upgrade.
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: resized
  labels: {machine.openshift.io/cluster-api-cluster: test}
spec:
  providerSpec:
    value:
      apiVersion: machine.openshift.io/v1beta1
      kind: GCPMachineProviderSpec
      region: us-central1
      zone: us-central1-a
      machineType: n2-standard-4
      credentialsSecret: {name: gcp-cloud-credentials}
      userDataSecret: {name: worker-user-data}
      disks: [{boot: true, autoDelete: true, sizeGb: 128, type: pd-ssd, image: node}]
      networkInterfaces: [{network: default, subnetwork: nodes}]
---
# Its VM was made by another controller.
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: adopted
  labels: {machine.openshift.io/cluster-api-cluster: test}
spec:
  providerSpec:
    value:
      apiVersion: machine.openshift.io/v1beta1
      kind: GCPMachineProviderSpec
      region: us-central1
      zone: us-central1-a
      machineType: n2-standard-4
      credentialsSecret: {name: gcp-cloud-credentials}
      userDataSecret: {name: worker-user-data}
      disks: [{boot: true, autoDelete: true, sizeGb: 128, type: pd-ssd, image: node}]
      networkInterfaces: [{network: default, subnetwork: nodes}]
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachine
metadata: {name: gce-plain}
spec:
  machineType: e2-standard-2
  disks: [{boot: true, autoDelete: true, sizeGb: 50, image: node}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: gce-plain}
spec:
  clusterName: shop
  bootstrap: {dataSecretName: bootstrap}
  infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCEMachine, name: gce-plain}
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachine
metadata: {name: gce-options}
spec:
  machineType: n2-standard-4
  networkInterfaces: [{network: fleet, subnetwork: acquired}]
  disks:
    - {boot: true, autoDelete: true, sizeGb: 128, type: pd-ssd, image: node, labels: {disk: boot}}
    - {autoDelete: true, sizeGb: 200, type: pd-balanced}
  serviceAccounts:
    - {email: worker@$PROJECT.iam.gserviceaccount.com, scopes: [https://www.googleapis.com/auth/cloud-platform]}
  labels: {team: web}
  tags: [worker]
  gcpMetadata: [{key: enable-oslogin, value: "true"}]
  targetPools: [ingress]
  canIPForward: true
  shieldedInstanceConfig: {secureBoot: Enabled}
  provisioningModel: Spot
  onHostMaintenance: Terminate
  externalAddress: {pool: role=egress}
  resourcePolicies: [created]
  fallback: [{machineType: n2-standard-2, provisioningModel: Standard}]
  onStockout: Wait
  reservation: none
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: gce-options}
spec:
  clusterName: shop
  bootstrap: {dataSecretName: bootstrap}
  infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCEMachine, name: gce-options}
