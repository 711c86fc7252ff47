# One object of each kind. None depends on another, so all can be in the middle of a call at once.
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: machine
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
metadata: {name: gce-machine}
spec:
  machineType: e2-standard-2
  disks: [{boot: true, autoDelete: true, sizeGb: 50, image: node}]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata: {name: gce-machine}
spec:
  clusterName: shop
  bootstrap: {dataSecretName: bootstrap}
  infrastructureRef: {apiGroup: infrastructure.gce-actuator.dev, kind: GCEMachine, name: gce-machine}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: address, labels: {team: web}}
spec:
  location: us-central1
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeSubnetwork
metadata: {name: subnetwork}
spec:
  region: us-central1
  ipCidrRange: 10.50.0.0/24
  networkRef: {external: fleet}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeResourcePolicy
metadata: {name: policy}
spec:
  region: us-central1
  snapshotSchedulePolicy:
    schedule: {dailySchedule: {daysInCycle: 1, startTime: "04:00"}}
    retentionPolicy: {maxRetentionDays: 7}
---
apiVersion: gkehub.cnrm.cloud.google.com/v1beta1
kind: GKEHubFeatureMembership
metadata: {name: membership}
spec:
  projectRef: {external: projects/$PROJECT}
  location: global
  featureRef: {name: feature}
  membershipRef: {name: membership}
  configmanagement:
    configSync: {git: {syncRepo: "https://git.example/config", secretType: none}}
