# The image's user is root, for the sake of OpenShift's termination handler. Plain Kubernetes picks no other by itself.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Deployment|DaemonSet}
    patch: |
      - {op: add, path: /spec/template/spec/securityContext/runAsUser, value: 65532}
      - {op: add, path: /spec/template/spec/securityContext/runAsGroup, value: 65532}
