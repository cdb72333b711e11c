# Retold from https://github.com/kubernetes/autoscaler/issues/3877
version: v1
about: >-
  AWS throttles for a while. That is no stock-out, so the pods still get the preferred type.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --expander=prefer-spot,least-nodes
aws:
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
steps:
- wait: 5s
  cloudGroups: [{name: spot/m6i.24xlarge, throttle: 12}]
  apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 2
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 45500m, memory: 87Gi}}}
  expect:
    within: 3m
    nodes: {spot/m6i.24xlarge: 1}
    launched: 1
    noEvents:
    - 'SteppedDown'
