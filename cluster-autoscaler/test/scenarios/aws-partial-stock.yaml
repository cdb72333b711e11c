version: v1
about: >-
  The fleets come back part full: three 24xlarge and eight 12xlarge. All of those are kept, and only the last
  six pods go on demand.
real: true
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --expander=prefer-spot,least-nodes
aws:
  stock: {spot/m6i.24xlarge: 3, spot/m6i.12xlarge: 8}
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
      replicas: 20
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 45500m, memory: 87Gi}}}
  expect:
    within: 8s
    nodes: {spot/m6i.24xlarge: 3, spot/m6i.12xlarge: 8, on-demand: 3}
    launched: 14
    events:
    - 'ScaleUpFailed: Failed adding 7 nodes to group spot due to OutOfResource.InsufficientInstanceCapacity'
