apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=192.168.0.0/16}"]
  infrastructureRef:
    apiGroup: infrastructure.gce-actuator.dev
    kind: GCECluster
    name: "${CLUSTER_NAME}"
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: KubeadmControlPlane
    name: "${CLUSTER_NAME}-control-plane"
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCECluster
metadata:
  name: "${CLUSTER_NAME}"
spec:
  projectID: "${GCP_PROJECT}"
  region: "${GCP_REGION}"
  network:
    network: "${GCP_NETWORK:=default}"
    subnetwork: "${GCP_SUBNETWORK:=default}"
  # The credentials are in the Secret ${GCP_CREDENTIALS_SECRET:=gcp-cloud-credentials}.
  # clusterctl cannot tell an empty variable from an unset one. So the value "#" asks for the controller's own credentials,
  # by making the next line a comment. Any other value is stripped from the start of that line.
  ${GCP_CREDENTIALS_SECRET##[^#]*}credentialsSecret: {name: "${GCP_CREDENTIALS_SECRET:=gcp-cloud-credentials}"}
  controlPlaneEndpoint:
    host: "${CONTROL_PLANE_ENDPOINT_HOST}"
    port: 6443
  controlPlaneLoadBalancer:
    backendService: "${GCP_BACKEND_SERVICE}"
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlane
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  replicas: ${CONTROL_PLANE_MACHINE_COUNT}
  version: "${KUBERNETES_VERSION}"
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.gce-actuator.dev
        kind: GCEMachineTemplate
        name: "${CLUSTER_NAME}-control-plane"
  kubeadmConfigSpec:
    clusterConfiguration:
      controllerManager:
        extraArgs:
        - name: cloud-provider
          value: external
    initConfiguration:
      nodeRegistration:
        name: "{{ v1.local_hostname }}"
        kubeletExtraArgs:
        - name: cloud-provider
          value: external
    joinConfiguration:
      nodeRegistration:
        name: "{{ v1.local_hostname }}"
        kubeletExtraArgs:
        - name: cloud-provider
          value: external
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  template:
    spec:
      machineType: "${GCP_CONTROL_PLANE_MACHINE_TYPE:=n2-standard-4}"
      disks:
      - boot: true
        autoDelete: true
        sizeGb: 50
        type: pd-balanced
        image: "${GCP_IMAGE}"
      serviceAccounts:
      - email: "${GCP_SERVICE_ACCOUNT}"
        scopes: [https://www.googleapis.com/auth/cloud-platform]
      tags: ["${CLUSTER_NAME}-control-plane"]
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "${CLUSTER_NAME}-control-plane"
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      cluster.x-k8s.io/control-plane: ""
  checks:
    # This outlasts kubeadm's wait for the load balancer. A Machine finds its Node only once the cloud controller manager
    # runs, but until then there is no second Machine, and the only one of a working control plane is never replaced.
    nodeStartupTimeoutSeconds: 1800
    # Ready=False is left out, since that is the state of every Node until a network plugin is installed.
    unhealthyNodeConditions:
    - {type: Ready, status: Unknown, timeoutSeconds: 300}
    unhealthyMachineConditions:
    - {type: InfrastructureReady, status: "False", timeoutSeconds: 900}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  clusterName: "${CLUSTER_NAME}"
  replicas: ${WORKER_MACHINE_COUNT}
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-workers"
  template:
    metadata:
      labels:
        cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-workers"
    spec:
      clusterName: "${CLUSTER_NAME}"
      version: "${KUBERNETES_VERSION}"
      bootstrap:
        configRef:
          apiGroup: bootstrap.cluster.x-k8s.io
          kind: KubeadmConfigTemplate
          name: "${CLUSTER_NAME}-workers"
      infrastructureRef:
        apiGroup: infrastructure.gce-actuator.dev
        kind: GCEMachineTemplate
        name: "${CLUSTER_NAME}-workers"
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      machineType: "${GCP_WORKER_MACHINE_TYPE:=n2-standard-4}"
      disks:
      - boot: true
        autoDelete: true
        sizeGb: 50
        type: pd-balanced
        image: "${GCP_IMAGE}"
      serviceAccounts:
      - email: "${GCP_SERVICE_ACCOUNT}"
        scopes: [https://www.googleapis.com/auth/cloud-platform]
      tags: ["${CLUSTER_NAME}-worker"]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ v1.local_hostname }}"
          kubeletExtraArgs:
          - name: cloud-provider
            value: external
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata:
  name: "${CLUSTER_NAME}-workers"
spec:
  clusterName: "${CLUSTER_NAME}"
  selector:
    matchLabels:
      cluster.x-k8s.io/deployment-name: "${CLUSTER_NAME}-workers"
  checks:
    nodeStartupTimeoutSeconds: 1200
    unhealthyNodeConditions:
    - {type: Ready, status: "False", timeoutSeconds: 300}
    - {type: Ready, status: Unknown, timeoutSeconds: 300}
    # New workers are not ready either, so this must outlast their wait for the control plane.
    unhealthyMachineConditions:
    - {type: InfrastructureReady, status: "False", timeoutSeconds: 900}
