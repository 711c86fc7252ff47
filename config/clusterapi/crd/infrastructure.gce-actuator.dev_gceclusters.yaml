---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: gceclusters.infrastructure.gce-actuator.dev
spec:
  group: infrastructure.gce-actuator.dev
  names:
    categories:
    - cluster-api
    kind: GCECluster
    listKind: GCEClusterList
    plural: gceclusters
    shortNames:
    - gcec
    singular: gcecluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .spec.region
      name: Region
      type: string
    - jsonPath: .spec.controlPlaneEndpoint.host
      name: Endpoint
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GCECluster says where a Cluster's VMs live. It creates and deletes
          nothing in the cloud.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: GCEClusterSpec holds what a cluster's machines share.
            properties:
              controlPlaneAddress:
                description: controlPlaneAddress names the ComputeAddress, in this
                  namespace, of the API server's load balancer.
                properties:
                  name:
                    description: name is the object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              controlPlaneEndpoint:
                description: |-
                  controlPlaneEndpoint is where the cluster's API server is reached. If it has no host, the
                  controller fills it in from controlPlaneAddress, with port 6443 unless a port is given.
                minProperties: 1
                properties:
                  host:
                    description: host is the hostname on which the API server is serving.
                    maxLength: 512
                    minLength: 1
                    type: string
                  port:
                    description: port is the port on which the API server is serving.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
              controlPlaneLoadBalancer:
                description: controlPlaneLoadBalancer names what control-plane machines
                  join.
                properties:
                  backendService:
                    description: |-
                      backendService is a regional backend service. Each control-plane VM joins an instance group
                      of its zone, which is created if missing and added to this service.
                    pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
                    type: string
                  targetPools:
                    description: targetPools are joined by each control-plane VM.
                    items:
                      pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
                      type: string
                    type: array
                    x-kubernetes-list-type: set
                type: object
              credentialsSecret:
                description: |-
                  credentialsSecret names a Secret of this namespace with the key service_account.json.
                  Default: the controller's own credentials.
                properties:
                  name:
                    description: name is the object's name.
                    maxLength: 253
                    minLength: 1
                    type: string
                required:
                - name
                type: object
              network:
                description: network fills in what a machine's first interface leaves
                  unset.
                properties:
                  network:
                    description: network is the VPC network's name.
                    type: string
                  projectID:
                    description: 'projectID is the Shared VPC host project. Default:
                      the VM''s project.'
                    type: string
                  subnetwork:
                    description: subnetwork is the name of a subnetwork, or of a ComputeSubnetwork
                      in this namespace.
                    type: string
                type: object
              projectID:
                description: 'projectID is the project of the cluster''s VMs. Default:
                  the credentials'' project.'
                maxLength: 128
                pattern: ^([a-z0-9][-.a-z0-9]*:)?[a-z0-9][-a-z0-9]*$
                type: string
              region:
                description: region is the region of the cluster's zones and load
                  balancer. A GCECluster must have one.
                maxLength: 63
                pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                type: string
              zones:
                description: 'zones limits the failure domains. Default: every zone
                  of the region but its AI zones.'
                items:
                  maxLength: 63
                  type: string
                maxItems: 32
                type: array
                x-kubernetes-list-type: set
            type: object
            x-kubernetes-validations:
            - fieldPath: .region
              message: a GCECluster needs a region, such as us-central1
              rule: has(self.region)
            - fieldPath: .region
              message: region is immutable; make a new cluster
              rule: '!has(self.region) || !has(oldSelf.region) || self.region == oldSelf.region'
            - fieldPath: .projectID
              message: projectID is immutable once set; make a new cluster
              rule: '!has(oldSelf.projectID) || has(self.projectID) && self.projectID
                == oldSelf.projectID'
            - fieldPath: .zones
              message: every zone must be in the region
              rule: '!has(self.zones) || !has(self.region) || self.zones.all(z, z.startsWith(self.region
                + ''-''))'
          status:
            description: GCEClusterStatus is what Cluster API reads back.
            properties:
              conditions:
                description: conditions are Ready and Paused.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failureDomains:
                description: failureDomains are the zones that machines may use.
                items:
                  description: |-
                    FailureDomain is the Schema for Cluster API failure domains.
                    It allows controllers to understand how many failure domains a cluster can optionally span across.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: attributes is a free form map of attributes an
                        infrastructure provider might use or require.
                      type: object
                    controlPlane:
                      description: controlPlane determines if this failure domain
                        is suitable for use by control plane machines.
                      type: boolean
                    name:
                      description: name is the name of the failure domain.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - name
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              initialization:
                description: initialization tells Cluster API that machines can be
                  created.
                properties:
                  provisioned:
                    description: provisioned becomes true once, and stays so. The
                      Ready condition tells of later trouble.
                    type: boolean
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
