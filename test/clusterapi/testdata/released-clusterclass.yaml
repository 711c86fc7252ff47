apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: gce-kubeadm
spec:
  infrastructure:
    templateRef:
      apiVersion: infrastructure.gce-actuator.dev/v1alpha1
      kind: GCEClusterTemplate
      name: gce-kubeadm
  controlPlane:
    templateRef:
      apiVersion: controlplane.cluster.x-k8s.io/v1beta2
      kind: KubeadmControlPlaneTemplate
      name: gce-kubeadm
    machineInfrastructure:
      templateRef:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEMachineTemplate
        name: gce-kubeadm-control-plane
  workers:
    machineDeployments:
    - class: worker
      bootstrap:
        templateRef:
          apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
          kind: KubeadmConfigTemplate
          name: gce-kubeadm-worker
      infrastructure:
        templateRef:
          apiVersion: infrastructure.gce-actuator.dev/v1alpha1
          kind: GCEMachineTemplate
          name: gce-kubeadm-worker
      healthCheck:
        checks:
          nodeStartupTimeoutSeconds: 1200
          unhealthyNodeConditions:
          - {type: Ready, status: "False", timeoutSeconds: 300}
          - {type: Ready, status: Unknown, timeoutSeconds: 300}
          # New workers are not ready either, so this must outlast their wait for the control plane.
          unhealthyMachineConditions:
          - {type: InfrastructureReady, status: "False", timeoutSeconds: 900}
  variables:
  - name: project
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: The project of the VMs.
  - name: region
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: The region of the VMs.
  - name: network
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: An existing VPC network.
  - name: subnetwork
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: An existing subnetwork of the region.
  - name: credentialsSecret
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: A Secret with the key service_account.json.
  - name: endpointHost
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: The address of the API server's load balancer.
  - name: backendService
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: That load balancer's regional backend service.
  - name: image
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: A boot image with cloud-init, kubeadm and the kubelet.
  - name: serviceAccount
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: The e-mail address that the VMs run as.
  - name: controlPlaneMachineType
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: The machine type of the control plane.
  - name: workerMachineType
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: The machine type of the workers.
  patches:
  - name: cluster
    definitions:
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEClusterTemplate
        matchResources:
          infrastructureCluster: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/projectID
        valueFrom:
          variable: project
      - op: add
        path: /spec/template/spec/region
        valueFrom:
          variable: region
      - op: add
        path: /spec/template/spec/network
        valueFrom:
          template: '{network: {{ quote .network }}, subnetwork: {{ quote .subnetwork }}}'
      - op: add
        path: /spec/template/spec/credentialsSecret
        valueFrom:
          template: 'name: {{ quote .credentialsSecret }}'
      - op: add
        path: /spec/template/spec/controlPlaneEndpoint/host
        valueFrom:
          variable: endpointHost
      - op: add
        path: /spec/template/spec/controlPlaneLoadBalancer
        valueFrom:
          template: 'backendService: {{ quote .backendService }}'
  - name: machines
    definitions:
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEMachineTemplate
        matchResources:
          controlPlane: true
          machineDeploymentClass:
            names: [worker]
      jsonPatches:
      - op: add
        path: /spec/template/spec/disks/0/image
        valueFrom:
          variable: image
      - op: add
        path: /spec/template/spec/serviceAccounts/0/email
        valueFrom:
          variable: serviceAccount
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEMachineTemplate
        matchResources:
          controlPlane: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/machineType
        valueFrom:
          variable: controlPlaneMachineType
      - op: add
        path: /spec/template/spec/tags
        valueFrom:
          template: '["{{ .builtin.cluster.name }}-control-plane"]'
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEMachineTemplate
        matchResources:
          machineDeploymentClass:
            names: [worker]
      jsonPatches:
      - op: add
        path: /spec/template/spec/machineType
        valueFrom:
          variable: workerMachineType
      - op: add
        path: /spec/template/spec/tags
        valueFrom:
          template: '["{{ .builtin.cluster.name }}-worker"]'
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEClusterTemplate
metadata:
  name: gce-kubeadm
spec:
  template:
    spec:
      controlPlaneEndpoint:
        port: 6443
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: gce-kubeadm
spec:
  template:
    spec:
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
  name: gce-kubeadm-control-plane
spec:
  template:
    spec:
      machineType: n2-standard-4
      disks:
      - boot: true
        autoDelete: true
        sizeGb: 50
        type: pd-balanced
        image: set-by-the-class
      serviceAccounts:
      - email: set-by-the-class@example.com
        scopes: [https://www.googleapis.com/auth/cloud-platform]
---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCEMachineTemplate
metadata:
  name: gce-kubeadm-worker
spec:
  template:
    spec:
      machineType: n2-standard-4
      disks:
      - boot: true
        autoDelete: true
        sizeGb: 50
        type: pd-balanced
        image: set-by-the-class
      serviceAccounts:
      - email: set-by-the-class@example.com
        scopes: [https://www.googleapis.com/auth/cloud-platform]
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: gce-kubeadm-worker
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          name: "{{ v1.local_hostname }}"
          kubeletExtraArgs:
          - name: cloud-provider
            value: external
