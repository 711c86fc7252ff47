# What lets machines use companions, whoever reconciles those.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gce-actuator-companions-user
rules:
  - apiGroups: [compute.cnrm.cloud.google.com]
    resources: [computeaddresses, computesubnetworks, computeresourcepolicies]
    verbs: [get, list, watch]
  # A claim is an annotation on the address.
  - apiGroups: [compute.cnrm.cloud.google.com]
    resources: [computeaddresses]
    verbs: [patch]
  # Whether a companion is in use, and whether the holder of a claim still exists.
  - apiGroups: [machine.openshift.io]
    resources: [machines]
    verbs: [get, list, watch]
  - apiGroups: [infrastructure.gce-actuator.dev]
    resources: [gceclusters, gcemachines]
    verbs: [get, list, watch]
