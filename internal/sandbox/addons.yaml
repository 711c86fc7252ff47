# With real nodes, every Cluster in the default namespace gets Google's cloud controller manager, which a user would install.
apiVersion: addons.cluster.x-k8s.io/v1beta2
kind: ClusterResourceSet
metadata: {name: cloud-controller-manager, namespace: openshift-machine-api}
spec:
  clusterSelector:
    matchExpressions:
    - {key: gce-actuator.dev/no-sandbox-addons, operator: DoesNotExist}
  resources:
  - {kind: ConfigMap, name: cloud-controller-manager}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cloud-controller-manager, namespace: openshift-machine-api}
data:
  manifests.yaml: |
    apiVersion: v1
    kind: ServiceAccount
    metadata: {name: cloud-controller-manager, namespace: kube-system}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRoleBinding
    metadata: {name: cloud-controller-manager}
    roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
    subjects:
    - {kind: ServiceAccount, name: cloud-controller-manager, namespace: kube-system}
    ---
    apiVersion: v1
    kind: ConfigMap
    metadata: {name: cloud-controller-manager, namespace: kube-system}
    data:
      # The project, the zone, the network and the token come from the VM's metadata server.
      gce.conf: |
        [global]
        multizone = true
        api-endpoint = http://compute.sandbox.internal/compute/v1/
    ---
    apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: cloud-controller-manager, namespace: kube-system}
    spec:
      selector:
        matchLabels: {app.kubernetes.io/name: cloud-controller-manager}
      template:
        metadata:
          labels: {app.kubernetes.io/name: cloud-controller-manager}
        spec:
          serviceAccountName: cloud-controller-manager
          hostNetwork: true
          nodeSelector: {node-role.kubernetes.io/control-plane: ""}
          tolerations: [{operator: Exists}]
          containers:
          - name: manager
            image: registry.k8s.io/cloud-provider-gcp/cloud-controller-manager:v28.2.0
            args:
            - --cloud-provider=gce
            - --cloud-config=/etc/gce/gce.conf
            - --controllers=cloud-node-controller,cloud-node-lifecycle-controller
            - --secure-port=0
            env:
            - {name: GCE_METADATA_HOST, value: metadata.google.internal}
            # The Service's address would work only after half a minute: kube-proxy waits for the Node's address, which comes from here.
            - {name: KUBERNETES_SERVICE_HOST, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
            volumeMounts:
            - {name: settings, mountPath: /etc/gce}
          volumes:
          - name: settings
            configMap: {name: cloud-controller-manager}
