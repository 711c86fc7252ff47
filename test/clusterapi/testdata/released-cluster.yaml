# A Cluster as the flavor topology made it for released-clusterclass.yaml. Neither file is ever edited.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: shop
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [192.168.0.0/16]
  topology:
    classRef:
      name: gce-kubeadm
    version: v1.34.3
    controlPlane:
      replicas: 3
    workers:
      machineDeployments:
      - {class: worker, name: workers, replicas: 1}
    variables:
    - {name: project, value: PROJECT}
    - {name: region, value: us-central1}
    - {name: network, value: default}
    - {name: subnetwork, value: default}
    - {name: credentialsSecret, value: gcp-cloud-credentials}
    - {name: endpointHost, value: 203.0.113.7}
    - {name: backendService, value: api}
    - {name: image, value: projects/shop/global/images/family/node}
    - {name: serviceAccount, value: nodes@shop.iam.gserviceaccount.com}
    - {name: controlPlaneMachineType, value: n2-standard-4}
    - {name: workerMachineType, value: n2-standard-4}
