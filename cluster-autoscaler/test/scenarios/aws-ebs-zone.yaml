# Retold from https://github.com/kubernetes/autoscaler/issues/3845
version: v1
about: >-
  A volume needs the EBS driver's zone label, which no tag gives. The empty group of that zone grows.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
aws:
  region: eu-central-1
  groups:
  - name: zone-a
    max: 50
    types: [m5.large]
    zones: [a]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: zone-b
    max: 50
    types: [m5.large]
    zones: [b]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
given:
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: disk}
  spec:
    capacity: {storage: 1Gi}
    accessModes: [ReadWriteOnce]
    csi: {driver: ebs.csi.aws.com, volumeHandle: vol-1}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.ebs.csi.aws.com/zone, operator: In, values: [eu-central-1b]}]}]}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data}
  spec: {volumeName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: db}
    spec:
      replicas: 1
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec:
          volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
  expect:
    nodes: {zone-b: 1}
