apiVersion: compute.cnrm.cloud.google.com/v1beta1
kind: ComputeResourcePolicy
metadata:
  name: nightly-snapshots
  namespace: openshift-machine-api
spec:
  region: us-central1
  snapshotSchedulePolicy:
    schedule:
      dailySchedule:
        daysInCycle: 1
        startTime: "04:00"
    retentionPolicy:
      maxRetentionDays: 7
      onSourceDiskDelete: APPLY_RETENTION_POLICY
