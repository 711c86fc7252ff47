apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=192.168.0.0/16}"]
  topology:
    classRef:
      name: gce-kubeadm
    version: "${KUBERNETES_VERSION}"
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
      - class: worker
        name: workers
        replicas: ${WORKER_MACHINE_COUNT}
    variables:
    - name: project
      value: "${GCP_PROJECT}"
    - name: region
      value: "${GCP_REGION}"
    - name: network
      value: "${GCP_NETWORK:=default}"
    - name: subnetwork
      value: "${GCP_SUBNETWORK:=default}"
    # The credentials are in the Secret ${GCP_CREDENTIALS_SECRET:=gcp-cloud-credentials}.
    # clusterctl cannot tell an empty variable from an unset one. So the value "#" asks for the controller's own credentials,
    # by making the next line a comment. Any other value is stripped from the start of that line.
    ${GCP_CREDENTIALS_SECRET##[^#]*}- {name: credentialsSecret, value: "${GCP_CREDENTIALS_SECRET:=gcp-cloud-credentials}"}
    - name: endpointHost
      value: "${CONTROL_PLANE_ENDPOINT_HOST}"
    - name: backendService
      value: "${GCP_BACKEND_SERVICE}"
    - name: image
      value: "${GCP_IMAGE}"
    - name: serviceAccount
      value: "${GCP_SERVICE_ACCOUNT}"
    - name: controlPlaneMachineType
      value: "${GCP_CONTROL_PLANE_MACHINE_TYPE:=n2-standard-4}"
    - name: workerMachineType
      value: "${GCP_WORKER_MACHINE_TYPE:=n2-standard-4}"
