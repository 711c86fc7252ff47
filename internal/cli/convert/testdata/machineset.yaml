apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: render
  annotations:
    machine.openshift.io/cluster-api-autoscaler-node-group-min-size: "0"
    machine.openshift.io/cluster-api-autoscaler-node-group-max-size: "9"
    machine.openshift.io/vCPU: "4"
    machine.openshift.io/mystery: "yes"
spec:
  replicas: 2
  deletePolicy: Oldest
  selector:
    matchLabels: {machine.openshift.io/cluster-api-machineset: render}
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: shop
        machine.openshift.io/cluster-api-machineset: render
        machine.openshift.io/os-id: Windows
      annotations:
        gce-actuator.dev/fallback: machineType=n1-standard-8,provisioningModel=Standard
        gce-actuator.dev/external-address: pool:role=egress
        gce-actuator.dev/reservation: none
    spec:
      metadata:
        labels: {node-role.kubernetes.io/render: "", team: video}
      taints:
      - {key: gpu, effect: NoSchedule}
      lifecycleHooks:
        preDrain:
        - {name: Backup, owner: backup-operator}
        preTerminate:
        - {name: example.com/Archive, owner: archiver}
      providerSpec:
        value:
          machineType: n1-standard-4
          zone: europe-west4-a
          provisioningModel: Spot
          gpus: [{type: nvidia-tesla-t4, count: 2}]
          userDataSecret: {name: windows-user-data}
          labels: {tier: 1}
          gcpMetadata: [{key: empty, value: ""}, {key: unset}]
          shieldedInstanceConfig: {secureBoot: Enabled}
          resourceManagerTags:
          - {parentID: "1234", key: env, value: prod}
          - {parentID: shop-project, key: env, value: blue}
          networkInterfaces:
          - {network: net, subnetwork: render, projectID: host-project}
          - {subnetwork: storage}
          disks:
          - {boot: true, autoDelete: true, image: windows-node, labels: null}
          - autoDelete: true
            sizeGb: 500
            encryptionKey:
              kmsKey: {name: scratch, keyRing: ring, location: europe-west4}
