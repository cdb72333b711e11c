version: v1
about: >-
  The autoscaler is killed between the fleet and the attach. The next process finds the 25 instances by their
  tag, and attaches them in two calls.
real: true
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --expander=prefer-spot,least-nodes
- --leader-elect=false
aws:
  groups:
  - name: spot
    max: 50
    types: [m6i.24xlarge, m6i.12xlarge]
    spot: true
    boot: 20s
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
      k8s.io/cluster-autoscaler/machine-type-fallback: ordered
  - name: on-demand
    max: 50
    types: [m6i.24xlarge]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
steps:
- killWhen: launching
  apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 50
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 45500m, memory: 87Gi}}}
  expect:
    nodes: {spot/m6i.24xlarge: 25}
    launched: 25
