---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.1
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: gceclustertemplates.infrastructure.gce-actuator.dev
spec:
  group: infrastructure.gce-actuator.dev
  names:
    categories:
    - cluster-api
    kind: GCEClusterTemplate
    listKind: GCEClusterTemplateList
    plural: gceclustertemplates
    shortNames:
    - gcect
    singular: gceclustertemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: GCEClusterTemplate is what a ClusterClass copies to make GCEClusters.
          Its spec.template.spec is immutable.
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
            description: GCEClusterTemplateSpec holds the template.
            properties:
              template:
                description: template is copied to each GCECluster.
                properties:
                  metadata:
                    description: metadata holds labels and annotations for each GCECluster.
                    minProperties: 1
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: |-
                          annotations is an unstructured key value map stored with a resource that may be
                          set by external tools to store and retrieve arbitrary metadata. They are not
                          queryable and should be preserved when modifying objects.
                          More info: http://kubernetes.io/docs/user-guide/annotations
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: |-
                          labels is a map of string keys and values that can be used to organize and categorize
                          (scope and select) objects. May match selectors of replication controllers
                          and services.
                          More info: http://kubernetes.io/docs/user-guide/labels
                        type: object
                    type: object
                  spec:
                    description: spec is each GCECluster's spec, before the class's
                      patches.
                    properties:
                      controlPlaneAddress:
                        description: controlPlaneAddress names the ComputeAddress,
                          in this namespace, of the API server's load balancer.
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
                            description: host is the hostname on which the API server
                              is serving.
                            maxLength: 512
                            minLength: 1
                            type: string
                          port:
                            description: port is the port on which the API server
                              is serving.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        type: object
                      controlPlaneLoadBalancer:
                        description: controlPlaneLoadBalancer names what control-plane
                          machines join.
                        properties:
                          backendService:
                            description: |-
                              backendService is a regional backend service. Each control-plane VM joins an instance group
                              of its zone, which is created if missing and added to this service.
                            pattern: ^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$
                            type: string
                          targetPools:
                            description: targetPools are joined by each control-plane
                              VM.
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
                        description: network fills in what a machine's first interface
                          leaves unset.
                        properties:
                          network:
                            description: network is the VPC network's name.
                            type: string
                          projectID:
                            description: 'projectID is the Shared VPC host project.
                              Default: the VM''s project.'
                            type: string
                          subnetwork:
                            description: subnetwork is the name of a subnetwork, or
                              of a ComputeSubnetwork in this namespace.
                            type: string
                        type: object
                      projectID:
                        description: 'projectID is the project of the cluster''s VMs.
                          Default: the credentials'' project.'
                        maxLength: 128
                        pattern: ^([a-z0-9][-.a-z0-9]*:)?[a-z0-9][-a-z0-9]*$
                        type: string
                      region:
                        description: region is the region of the cluster's zones and
                          load balancer. A GCECluster must have one.
                        maxLength: 63
                        pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      zones:
                        description: 'zones limits the failure domains. Default: every
                          zone of the region but its AI zones.'
                        items:
                          maxLength: 63
                          type: string
                        maxItems: 32
                        type: array
                        x-kubernetes-list-type: set
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
