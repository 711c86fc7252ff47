---
apiVersion: infrastructure.gce-actuator.dev/v1alpha1
kind: GCECluster
metadata:
  annotations:
    gce-actuator.dev/record: '{"v":1,"revision":32,"object":"openshift-machine-api/shop","cluster":"shop","project":"demo-project","token":"88e3e89accf3b64a","resources":{"address":{"v":1,"revision":3,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1","name":"shop-3ff3c397-apiserver","origin":"Created","id":"8316709377436687885","token":"88e3e89accf3b64a","made":1,"applied":"f6071f310863"},"backendService":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1","name":"shop-3ff3c397-apiserver","origin":"Created","id":"8059708923946145335","token":"88e3e89accf3b64a","made":1,"applied":"118d9b659dbc"},"firewall/apiserver":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"global","name":"shop-3ff3c397-apiserver","origin":"Created","id":"4990025626462012731","token":"88e3e89accf3b64a","made":1,"applied":"ae8a0581f145"},"firewall/cluster":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"global","name":"shop-3ff3c397-cluster","origin":"Created","id":"5247026079952555281","token":"88e3e89accf3b64a","made":1,"applied":"d07abce4ec3f"},"firewall/ssh":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"global","name":"shop-3ff3c397-ssh","origin":"Created","id":"4733025172971470181","token":"88e3e89accf3b64a","made":1,"applied":"72cfab1578db"},"forwardingRule":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1","name":"shop-3ff3c397-apiserver","origin":"Created","id":"5111364781006095008","token":"88e3e89accf3b64a","made":1,"applied":"a81ea5970fca"},"healthCheck":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1","name":"shop-3ff3c397-apiserver","origin":"Created","id":"6532028347405268031","token":"88e3e89accf3b64a","made":1,"applied":"851dec734c36"},"instanceGroup/us-central1-a":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1-a","name":"shop-3ff3c397-apiserver","origin":"Created","id":"8830710284417772985","token":"88e3e89accf3b64a","made":1,"applied":"862809d3fc6f"},"instanceGroup/us-central1-b":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1-b","name":"shop-3ff3c397-apiserver","origin":"Created","id":"8573709830927230435","token":"88e3e89accf3b64a","made":1,"applied":"862809d3fc6f"},"network":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"global","name":"shop-3ff3c397","origin":"Created","id":"6789028800895810581","token":"88e3e89accf3b64a","made":1,"applied":"d53ba1b22a19"},"router":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1","name":"egress","origin":"Created","id":"5504026533443097831","token":"88e3e89accf3b64a","made":1,"applied":"418a325e00dc"},"subnetwork/nodes":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1","name":"shop-3ff3c397-nodes","origin":"Created","id":"6275027893914725481","token":"88e3e89accf3b64a","made":1,"applied":"413ed787846b"},"subnetwork/proxies":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1","name":"shop-3ff3c397-proxies","origin":"Created","id":"8195370222892605608","token":"88e3e89accf3b64a","made":1,"applied":"65719d7c2e78"},"targetProxy":{"v":1,"revision":2,"object":"openshift-machine-api/shop","project":"demo-project","location":"us-central1","name":"shop-3ff3c397-apiserver","origin":"Created","id":"5368365234496637558","token":"88e3e89accf3b64a","made":1,"applied":"786cfb43f32d"}},"removed":{"firewall/old":1}}'
  finalizers:
  - infrastructure.gce-actuator.dev/cluster
  labels:
    cluster.x-k8s.io/cluster-name: shop
  name: shop
  namespace: openshift-machine-api
spec:
  controlPlaneEndpoint:
    host: 10.0.0.2
    port: 6443
  controlPlaneLoadBalancer:
    globalAccess: true
    type: Internal
  credentialsSecret:
    name: gcp-cloud-credentials
  firewall:
    rules:
    - name: ssh
      protocols:
      - ports:
        - "22"
        protocol: tcp
      sourceRanges:
      - 35.235.240.0/20
      target: ControlPlane
  projectID: demo-project
  region: us-central1
  resourceNames:
  - name: egress
    role: router
  vpc:
    mtu: 1500
    subnetworks:
    - ipCidrRange: 10.0.0.0/20
      name: nodes
      secondaryRanges:
      - ipCidrRange: 10.4.0.0/16
        name: pods
  zones:
  - us-central1-a
  - us-central1-b
status:
  conditions:
  - lastTransitionTime: "2027-01-01T21:48:22Z"
    message: ""
    observedGeneration: 3
    reason: NotPaused
    status: "False"
    type: Paused
  - lastTransitionTime: "2027-01-01T21:48:24Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: NetworkReady
  - lastTransitionTime: "2027-01-01T21:48:26Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: FirewallReady
  - lastTransitionTime: "2027-01-01T21:48:25Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: LoadBalancerReady
  - lastTransitionTime: "2027-01-01T21:48:25Z"
    message: ""
    observedGeneration: 3
    reason: Ready
    status: "True"
    type: Ready
  - lastTransitionTime: "2027-01-01T21:48:25Z"
    message: No control-plane VM has joined the load balancer yet.
    observedGeneration: 3
    reason: WaitingForAPIServer
    status: "False"
    type: BackendsHealthy
  failureDomains:
  - controlPlane: true
    name: us-central1-a
  - controlPlane: true
    name: us-central1-b
  initialization:
    provisioned: true
  loadBalancerAddress: 10.0.0.2
  resources:
  - path: projects/demo-project/global/networks/shop-3ff3c397
    ready: true
    role: network
  - path: projects/demo-project/regions/us-central1/subnetworks/shop-3ff3c397-nodes
    ready: true
    role: subnetwork/nodes
  - path: projects/demo-project/regions/us-central1/subnetworks/shop-3ff3c397-proxies
    ready: true
    role: subnetwork/proxies
  - path: projects/demo-project/regions/us-central1/routers/egress
    ready: true
    role: router
  - path: projects/demo-project/global/firewalls/shop-3ff3c397-cluster
    ready: true
    role: firewall/cluster
  - path: projects/demo-project/global/firewalls/shop-3ff3c397-apiserver
    ready: true
    role: firewall/apiserver
  - path: projects/demo-project/global/firewalls/shop-3ff3c397-ssh
    ready: true
    role: firewall/ssh
  - path: projects/demo-project/zones/us-central1-a/instanceGroups/shop-3ff3c397-apiserver
    ready: true
    role: instanceGroup/us-central1-a
  - path: projects/demo-project/zones/us-central1-b/instanceGroups/shop-3ff3c397-apiserver
    ready: true
    role: instanceGroup/us-central1-b
  - path: projects/demo-project/regions/us-central1/healthChecks/shop-3ff3c397-apiserver
    ready: true
    role: healthCheck
  - path: projects/demo-project/regions/us-central1/backendServices/shop-3ff3c397-apiserver
    ready: true
    role: backendService
  - path: projects/demo-project/regions/us-central1/targetTcpProxies/shop-3ff3c397-apiserver
    ready: true
    role: targetProxy
  - path: projects/demo-project/regions/us-central1/addresses/shop-3ff3c397-apiserver
    ready: true
    role: address
  - path: projects/demo-project/regions/us-central1/forwardingRules/shop-3ff3c397-apiserver
    ready: true
    role: forwardingRule
