apiVersion: machine.openshift.io/v1
kind: ControlPlaneMachineSet
metadata:
  name: cluster
spec:
  replicas: 3
  selector:
    matchLabels: {machine.openshift.io/cluster-api-cluster: shop}
  template:
    machineType: machines_v1beta1_machine_openshift_io
    machines_v1beta1_machine_openshift_io:
      failureDomains:
        platform: GCP
        gcp: [{zone: europe-west4-c}, {zone: europe-west4-a}]
      metadata:
        labels: {machine.openshift.io/cluster-api-cluster: shop}
      spec:
        providerSpec:
          value:
            machineType: n2d-standard-4
            region: europe-west4
            confidentialCompute: Enabled
            userDataSecret: {name: master-user-data}
            targetPools: [api]
            networkInterfaces: [{subnetwork: masters}]
            disks: [{boot: true, autoDelete: true, image: node}]
