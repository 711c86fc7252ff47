apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gce-termination-handler
  namespace: openshift-machine-api
  labels:
    app.kubernetes.io/name: gce-termination-handler
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gce-termination-handler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gce-termination-handler
    spec:
      serviceAccountName: gce-termination-handler
      priorityClassName: system-node-critical
      nodeSelector:
        kubernetes.io/os: linux
        machine.openshift.io/interruptible-instance: ""
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: handler
          image: gce-actuator
          command: [/termination-handler]
          args:
            - --node-name=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          resources:
            requests: {cpu: 10m, memory: 20Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
