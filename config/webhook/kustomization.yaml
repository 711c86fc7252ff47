# The optional admission webhook. OpenShift issues its certificate; for other clusters see
# docs/checking-manifests.md. Set the image with: kustomize edit set image gce-actuator=...
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - configuration.yaml
