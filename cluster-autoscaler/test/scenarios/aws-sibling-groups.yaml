version: v1
about: >-
  With only upstream's IAM actions, each type has its own group. The failed activity is noticed, the desired
  capacity is withdrawn, and nothing arrives when the stock returns.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --expander=prefer-spot,least-nodes
aws:
  upstreamPolicy: true
  stock: {spot/m6i.24xlarge: 0}
  groups:
  - name: spot-24
    max: 50
    types: [m6i.24xlarge]
    spot: true
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: spot-12
    max: 50
    types: [m6i.12xlarge]
    spot: true
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: on-demand
    max: 50
    types: [m6i.24xlarge]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 4
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 45500m, memory: 87Gi}}}
  expect:
    within: 10s
    nodes: {spot-12: 4}
    events:
    - 'Failed adding 2 nodes to group spot-24 due to OutOfResource.InsufficientInstanceCapacity'
- cloudGroups: [{name: spot-24, stock: 10}]
  expect:
    nodes: {spot-12: 4}
    launched: 4
