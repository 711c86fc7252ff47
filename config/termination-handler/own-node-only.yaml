# RBAC cannot say "the Node that this pod runs on", so an admission policy does.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gce-termination-handler
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [nodes/status]
  matchConditions:
    - name: from-the-handler
      expression: request.userInfo.username.endsWith(':gce-termination-handler')
  validations:
    - expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([]) == [object.metadata.name]
      message: the termination handler may mark only the Node that it runs on
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gce-termination-handler
spec:
  policyName: gce-termination-handler
  validationActions: [Deny]
