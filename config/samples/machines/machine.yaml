# One VM. Its project is the one in the credentials.
apiVersion: machine.openshift.io/v1beta1
kind: Machine
metadata:
  name: demo-single
  namespace: openshift-machine-api
  labels:
    machine.openshift.io/cluster-api-cluster: demo
spec:
  providerSpec:
    value:
      apiVersion: machine.openshift.io/v1beta1
      kind: GCPMachineProviderSpec
      region: us-central1
      zone: us-central1-a
      machineType: e2-standard-2
      disks:
        - boot: true
          autoDelete: true
          image: projects/rhcos-cloud/global/images/rhcos-9-6-20250826-1-gcp-x86-64
          sizeGb: 128
          type: pd-balanced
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
