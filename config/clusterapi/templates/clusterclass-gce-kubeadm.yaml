# The templates below are immutable, so the class can be applied over an earlier release's only while they stay as they
# are. Make changes in patches, and enable those only for Clusters that they do not roll.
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
    healthCheck:
      checks:
        # This outlasts kubeadm's wait for the load balancer. A Machine finds its Node only once the cloud controller manager
        # runs, but until then there is no second Machine, and the only one of a working control plane is never replaced.
        nodeStartupTimeoutSeconds: 1800
        # Ready=False is left out, since that is the state of every Node until a network plugin is installed.
        unhealthyNodeConditions:
        - {type: Ready, status: Unknown, timeoutSeconds: 300}
        unhealthyMachineConditions:
        - {type: InfrastructureReady, status: "False", timeoutSeconds: 900}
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
    required: false
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: An existing VPC network. Without this and subnetwork, the cluster builds its own.
  - name: subnetwork
    required: false
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: An existing subnetwork of the region.
  - name: credentialsSecret
    required: false
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: A Secret with the key service_account.json. Without it, the controller's own credentials are used.
  - name: loadBalancer
    required: false
    schema:
      openAPIV3Schema:
        type: string
        enum: [External, Internal, None]
        description: The load balancer to build. The default is External in the cluster's own network, and otherwise None.
  - name: endpointHost
    required: false
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: The address of an existing load balancer for the API server.
  - name: backendService
    required: false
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
    required: false
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        description: The e-mail address that the VMs run as. Without it, they run as the project's default account.
  - name: controlPlaneMachineType
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        default: n2-standard-4
        description: The machine type of the control plane.
  - name: workerMachineType
    required: true
    schema:
      openAPIV3Schema:
        type: string
        minLength: 1
        default: n2-standard-4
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
  - name: credentials
    enabledIf: '{{ if .credentialsSecret }}true{{ end }}'
    definitions:
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEClusterTemplate
        matchResources:
          infrastructureCluster: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/credentialsSecret
        valueFrom:
          template: 'name: {{ quote .credentialsSecret }}'
  - name: ownNetwork
    enabledIf: '{{ if not (or .network .subnetwork) }}true{{ end }}'
    definitions:
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEClusterTemplate
        matchResources:
          infrastructureCluster: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/vpc
        value: {}
  - name: existingNetwork
    enabledIf: '{{ if or .network .subnetwork }}true{{ end }}'
    definitions:
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEClusterTemplate
        matchResources:
          infrastructureCluster: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/network
        valueFrom:
          template: |
            {{ with .network }}network: {{ quote . }}{{ end }}
            {{ with .subnetwork }}subnetwork: {{ quote . }}{{ end }}
  - name: endpoint
    enabledIf: '{{ if .endpointHost }}true{{ end }}'
    definitions:
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEClusterTemplate
        matchResources:
          infrastructureCluster: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/controlPlaneEndpoint/host
        valueFrom:
          variable: endpointHost
  - name: loadBalancer
    enabledIf: '{{ if or .loadBalancer .backendService }}true{{ end }}'
    definitions:
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEClusterTemplate
        matchResources:
          infrastructureCluster: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/controlPlaneLoadBalancer
        valueFrom:
          template: |
            {{ with .loadBalancer }}type: {{ quote . }}{{ end }}
            {{ with .backendService }}backendService: {{ quote . }}{{ end }}
  # A new global load balancer takes minutes to answer, and kubeadm's last steps go through it. If the two sets of
  # timeouts differed, Cluster API would replace the first machine at once.
  - name: timeouts
    enabledIf: '{{ if not .backendService }}true{{ end }}'
    definitions:
    - selector:
        apiVersion: controlplane.cluster.x-k8s.io/v1beta2
        kind: KubeadmControlPlaneTemplate
        matchResources:
          controlPlane: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/kubeadmConfigSpec/initConfiguration/timeouts
        value:
          controlPlaneComponentHealthCheckSeconds: 1200
          kubernetesAPICallSeconds: 1200
      - op: add
        path: /spec/template/spec/kubeadmConfigSpec/joinConfiguration/timeouts
        value:
          controlPlaneComponentHealthCheckSeconds: 1200
          kubernetesAPICallSeconds: 1200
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
          template: '{{ .serviceAccount | default "default" | quote }}'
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
  # A cluster that names its backend service and its account keeps the templates' scope, which leaves all to IAM.
  - name: narrowScopes
    enabledIf: '{{ if not (and .backendService .serviceAccount) }}true{{ end }}'
    definitions:
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEMachineTemplate
        matchResources:
          controlPlane: true
      jsonPatches:
      - op: add
        path: /spec/template/spec/serviceAccounts/0/scopes
        value:
        - https://www.googleapis.com/auth/compute # for the cloud controller manager
        - https://www.googleapis.com/auth/devstorage.read_only
        - https://www.googleapis.com/auth/logging.write
        - https://www.googleapis.com/auth/monitoring.write
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEMachineTemplate
        matchResources:
          machineDeploymentClass:
            names: [worker]
      jsonPatches:
      - op: add
        path: /spec/template/spec/serviceAccounts/0/scopes
        value:
        - https://www.googleapis.com/auth/devstorage.read_only
        - https://www.googleapis.com/auth/logging.write
        - https://www.googleapis.com/auth/monitoring.write
  # The cloud controller manager aims a Service's firewall rule at a tag that starts the VMs' names.
  - name: clusterTag
    enabledIf: '{{ if not .backendService }}true{{ end }}'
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
        path: /spec/template/spec/tags
        valueFrom:
          template: '["{{ .builtin.cluster.name }}"]'
  # These are for the firewall rules that come with an existing load balancer.
  - name: roleTags
    enabledIf: '{{ if .backendService }}true{{ end }}'
    definitions:
    - selector:
        apiVersion: infrastructure.gce-actuator.dev/v1alpha1
        kind: GCEMachineTemplate
        matchResources:
          controlPlane: true
      jsonPatches:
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
