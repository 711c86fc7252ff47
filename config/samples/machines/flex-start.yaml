# A GPU worker that waits in Google's queue for capacity, and is then billed at a discount for a limited run.
apiVersion: machine.openshift.io/v1beta1
kind: MachineSet
metadata:
  name: demo-flex-start
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: demo
spec:
  replicas: 1
  selector:
    matchLabels:
      machine.openshift.io/cluster-api-cluster: demo
      machine.openshift.io/cluster-api-machineset: demo-flex-start
  template:
    metadata:
      labels:
        machine.openshift.io/cluster-api-cluster: demo
        machine.openshift.io/cluster-api-machine-role: worker
        machine.openshift.io/cluster-api-machineset: demo-flex-start
      annotations:
        gce-actuator.dev/extra-spec: |
          provisioningModel: FLEX_START
          requestValidForDuration: 1h
          # Google deletes the VM after this time. Its Node is drained first, and the set asks for another.
          maxRunDuration: 1d
          drainBeforeEnd: 30m
    spec:
      providerSpec:
        value:
          apiVersion: machine.openshift.io/v1beta1
          kind: GCPMachineProviderSpec
          region: us-central1
          zone: us-central1-a
          machineType: a3-highgpu-1g
          disks:
            - boot: true
              autoDelete: true
              image: projects/rhcos-cloud/global/images/rhcos-9-6-20250826-1-gcp-x86-64
              sizeGb: 128
              type: hyperdisk-balanced
          networkInterfaces:
            - network: demo-network
              subnetwork: demo-worker-subnet
          serviceAccounts:
            - email: demo-worker@demo-project.iam.gserviceaccount.com
              scopes: [https://www.googleapis.com/auth/cloud-platform]
          tags: [demo-worker]
          credentialsSecret:
            name: gcp-cloud-credentials
          userDataSecret:
            name: worker-user-data
