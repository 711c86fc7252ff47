# The Cluster API provider, for a management cluster that is OpenShift. Set the image with: kustomize edit set image gce-actuator=...
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gce-actuator-system
resources:
  - ../../clusterapi
components:
  - ../pod
