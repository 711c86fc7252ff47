# What --controllers=companions needs, beside the role in user.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gce-actuator-companions
rules:
  - apiGroups: [compute.cnrm.cloud.google.com]
    resources: [computeaddresses, computesubnetworks, computeresourcepolicies]
    verbs: [get, list, watch, patch]
  - apiGroups: [compute.cnrm.cloud.google.com]
    resources: [computeaddresses/status, computesubnetworks/status, computeresourcepolicies/status]
    verbs: [patch]
  - apiGroups: [gkehub.cnrm.cloud.google.com]
    resources: [gkehubfeaturememberships]
    verbs: [get, list, watch, patch]
  - apiGroups: [gkehub.cnrm.cloud.google.com]
    resources: [gkehubfeaturememberships/status]
    verbs: [patch]
  # Which kinds are installed, and which are Config Connector's.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  # The project-id annotation.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  # What references lead to, where Config Connector is installed.
  - apiGroups: [compute.cnrm.cloud.google.com]
    resources: [computenetworks, computepublicdelegatedprefixes]
    verbs: [get]
  - apiGroups: [networkconnectivity.cnrm.cloud.google.com]
    resources: [networkconnectivityinternalranges]
    verbs: [get]
  - apiGroups: [gkehub.cnrm.cloud.google.com]
    resources: [gkehubfeatures, gkehubmemberships]
    verbs: [get]
  - apiGroups: [iam.cnrm.cloud.google.com]
    resources: [iamserviceaccounts]
    verbs: [get]
  - apiGroups: [resourcemanager.cnrm.cloud.google.com]
    resources: [projects]
    verbs: [get]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
