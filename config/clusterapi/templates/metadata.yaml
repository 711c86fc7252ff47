# Each minor release needs an entry here before it can be published.
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
- major: 0
  minor: 0
  contract: v1beta2
- major: 0
  minor: 1
  contract: v1beta2
