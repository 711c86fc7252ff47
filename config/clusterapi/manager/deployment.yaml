apiVersion: apps/v1
kind: Deployment
metadata:
  name: gce-actuator-clusterapi
  namespace: gce-actuator-system
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: gce-actuator-clusterapi
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gce-actuator-clusterapi
    spec:
      serviceAccountName: gce-actuator-clusterapi
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      tolerations:
      - key: node-role.kubernetes.io/control-plane
        effect: NoSchedule
      containers:
      - name: manager
        image: gce-actuator
        command: [/machine-controller-manager]
        args:
        - --controllers=clusterapi
        - --leader-elect
        - --leader-elect-resource-namespace=$(POD_NAMESPACE)
        - --max-concurrent-reconciles=10
        env:
        - name: POD_NAMESPACE
          valueFrom:
            fieldRef:
              fieldPath: metadata.namespace
        ports:
        - name: healthz
          containerPort: 9440
        - name: metrics
          containerPort: 8081
        livenessProbe:
          httpGet: {path: /healthz, port: healthz}
        readinessProbe:
          httpGet: {path: "/readyz?synced", port: healthz}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        terminationMessagePolicy: FallbackToLogsOnError
