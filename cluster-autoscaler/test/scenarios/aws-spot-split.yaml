version: v1
about: >-
  Two pods fill an m6i.24xlarge. One spot Auto Scaling group lists 24xlarge and 12xlarge, and 24xlarge is out of
  stock. The pods get twenty spot 12xlarge, and nothing runs on demand.
real: true
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --expander=prefer-spot,least-nodes
aws:
  stock: {spot/m6i.24xlarge: 0}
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
    within: 6s
    nodes: {spot/m6i.12xlarge: 20}
    launched: 20
    events:
    - 'SteppedDown: Stepped down from spot (spot m6i.24xlarge in us-east-1a) to spot (spot m6i.12xlarge in us-east-1a) for 20 nodes: InsufficientInstanceCapacity'
    metrics:
    - 'cluster_autoscaler_aws_request_duration_seconds_count{endpoint="CreateFleet",status="success"} 2'
