# Retold from https://github.com/kubernetes-sigs/karpenter/issues/725
version: v1
about: >-
  Two pods fill a 24xlarge. Spot 24xlarge is out of stock, so each pair gets two spot 12xlarge, not one
  on-demand 24xlarge.
real: true
flags:
- --expander=prefer-spot,least-nodes
cloudGroups:
- {name: spot-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, spot: true, price: 1.70, stock: 0}
- {name: spot-12xlarge, max: 50, capacity: {cpu: 48, memory: 192Gi}, allocatable: {cpu: 47810m, memory: 183Gi}, machineType: m6i.12xlarge, spot: true, price: 0.85}
- {name: on-demand-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, price: 4.608}
given:
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent}
  spec:
    selector: {matchLabels: {app: agent}}
    template:
      metadata: {labels: {app: agent}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 705m, memory: 64Mi}}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 20
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 45500m, memory: 87Gi}}}
  expect:
    within: 5s
    nodes: {spot-12xlarge: 20}
    launched: 20
    events:
    - 'SteppedDown: Stepped down from spot-24xlarge (spot m6i.24xlarge) to spot-12xlarge (spot m6i.12xlarge) for 20 nodes: OUT_OF_STOCK'
    metrics:
    - 'cluster_autoscaler_step_downs_total{from="spot-24xlarge",node_group="spot-12xlarge",reason="OUT_OF_STOCK",to="spot-12xlarge"} 1'
