apiVersion: v1
kind: Service
metadata:
  name: gce-actuator-webhook
  namespace: openshift-machine-api
  annotations:
    service.beta.openshift.io/serving-cert-secret-name: gce-actuator-webhook
spec:
  selector:
    app.kubernetes.io/name: gce-actuator-webhook
  ports:
    - {name: https, port: 443, targetPort: https}
