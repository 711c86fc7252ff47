# The companions of the fleet at rest. The resources of those named acquired exist before their objects do.
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeSubnetwork
metadata: {name: created}
spec:
  region: us-central1
  description: The user's own words
  ipCidrRange: 10.50.0.0/24
  networkRef: {external: fleet}
  privateIpGoogleAccess: true
  secondaryIpRange: [{rangeName: pods, ipCidrRange: 10.52.0.0/20}]
  logConfig: {flowSampling: 0.25}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeSubnetwork
metadata: {name: acquired}
spec:
  region: us-central1
  ipCidrRange: 10.60.0.0/24
  networkRef: {external: fleet}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: inner}
spec:
  location: us-central1
  addressType: INTERNAL
  address: 10.50.0.99
  subnetworkRef: {name: created}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: pool-1, labels: {role: egress}}
spec:
  location: us-central1
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: pool-2, labels: {role: egress}}
spec:
  location: us-central1
  description: The user's own words
  resourceID: another-name
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: acquired, labels: {role: egress}}
spec:
  location: us-central1
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: global, labels: {team: web}}
spec:
  location: global
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeAddress
metadata: {name: abandoned, annotations: {cnrm.cloud.google.com/deletion-policy: abandon}}
spec:
  location: us-central1
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeResourcePolicy
metadata: {name: created}
spec:
  region: us-central1
  snapshotSchedulePolicy:
    schedule: {dailySchedule: {daysInCycle: 1, startTime: "04:00"}}
    retentionPolicy: {maxRetentionDays: 7}
---
apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeResourcePolicy
metadata: {name: acquired}
spec:
  region: us-central1
  groupPlacementPolicy: {availabilityDomainCount: 2}
---
apiVersion: gkehub.cnrm.cloud.google.com/v1beta1
kind: GKEHubFeatureMembership
metadata: {name: created}
spec:
  projectRef: {external: projects/$PROJECT}
  location: global
  featureRef: {name: feature}
  membershipRef: {name: created}
  configmanagement:
    configSync: {git: {syncRepo: "https://git.example/config", secretType: none}}
---
apiVersion: gkehub.cnrm.cloud.google.com/v1beta1
kind: GKEHubFeatureMembership
metadata: {name: acquired}
spec:
  projectRef: {external: projects/$PROJECT}
  location: global
  featureRef: {name: feature}
  membershipRef: {name: acquired}
  configmanagement:
    management: MANAGEMENT_AUTOMATIC
