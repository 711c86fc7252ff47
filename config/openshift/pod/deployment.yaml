apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      securityContext:
        # restricted-v2 picks the user, and refuses any other.
        runAsUser: null
      containers:
        - name: manager
          volumeMounts:
            - {name: trusted-ca, mountPath: /etc/pki/ca-trust/extracted/pem, readOnly: true}
            - {name: bound-sa-token, mountPath: /var/run/secrets/openshift/serviceaccount, readOnly: true}
      volumes:
        - name: trusted-ca
          configMap:
            name: gce-actuator-trusted-ca
            items:
              - {key: ca-bundle.crt, path: tls-ca-bundle.pem}
        - name: bound-sa-token
          projected:
            sources:
              - serviceAccountToken: {audience: openshift, path: token}
