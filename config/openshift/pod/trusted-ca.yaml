# OpenShift's network operator fills this in.
apiVersion: v1
kind: ConfigMap
metadata:
  name: gce-actuator-trusted-ca
  namespace: openshift-machine-api
  labels:
    config.openshift.io/inject-trusted-cabundle: "true"
