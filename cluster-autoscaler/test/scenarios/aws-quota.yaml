version: v1
about: >-
  The spot quota is 240 vCPUs. Two 24xlarge use most of it, one 12xlarge uses the rest, and the other pods go on
  demand.
real: true
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --expander=prefer-spot,least-nodes
aws:
  quotas: {spot: 240}
  groups:
  - name: spot
    max: 50
    types: [m6i.24xlarge, m6i.12xlarge]
    spot: true
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
      k8s.io/cluster-autoscaler/machine-type-fallback: ordered
  - name: on-demand
    max: 50
    types: [m6i.24xlarge]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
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
      replicas: 11
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 45500m, memory: 87Gi}}}
  expect:
    nodes: {spot/m6i.24xlarge: 2, spot/m6i.12xlarge: 1, on-demand: 3}
    launched: 6
    events:
    - 'MaxSpotInstanceCountExceeded'
