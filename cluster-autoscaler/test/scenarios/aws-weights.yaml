version: v1
about: >-
  In a weighted group, two nodes of the lightest type are four units. Scale-down takes each instance's weight
  off again.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --node-delete-delay-after-taint=1s
aws:
  groups:
  - name: weighted
    max: 50
    types: [m5.xlarge, m5.2xlarge]
    weights: [2, 4]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {weighted/m5.2xlarge: 1}
    launched: 1
    events:
    - 'size set to 2 instead of 0'
    noEvents:
    - 'Failed'
- scale: {web: 0}
  expect:
    nodes: {}
