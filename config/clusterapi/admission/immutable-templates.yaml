# Editing a template would change new machines without rolling the old ones. A rule in the CRD could
# refuse that too, but it cannot see the dry runs by which a ClusterClass learns that a template differs.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: immutable-templates.infrastructure.gce-actuator.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [infrastructure.gce-actuator.dev]
      apiVersions: ["*"]
      operations: [UPDATE]
      resources: [gcemachinetemplates, gceclustertemplates]
  variables:
  - name: topologyDryRun
    expression: >-
      has(request.dryRun) && request.dryRun && has(object.metadata.annotations) &&
      'topology.cluster.x-k8s.io/dry-run' in object.metadata.annotations
  validations:
  - expression: variables.topologyDryRun || object.spec.template.spec == oldObject.spec.template.spec
    message: spec.template.spec is immutable; create a template with a new name and refer to that one
    reason: Invalid
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: immutable-templates.infrastructure.gce-actuator.dev
spec:
  policyName: immutable-templates.infrastructure.gce-actuator.dev
  validationActions: [Deny]
