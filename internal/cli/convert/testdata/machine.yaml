apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: bastion
  labels: {machine.openshift.io/cluster-api-cluster: shop}
  annotations:
    gce-actuator.dev/record: '{"name":"bastion"}'
spec:
  providerID: gce://shop-project/europe-west4-b/bastion
  providerSpec:
    value:
      machineType: e2-small
      projectID: shop-project
      zone: europe-west4-b
      deletionProtection: true
      networkInterfaces: [{publicIP: true}]
      disks: [{boot: true, image: projects/debian-cloud/global/images/family/debian-12}]
