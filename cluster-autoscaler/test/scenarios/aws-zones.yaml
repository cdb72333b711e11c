version: v1
about: >-
  The zones of a type are level. One is out of stock, so the other two take its share before the next type is
  tried.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
aws:
  stock: {spot/m6i.2xlarge/b: 0}
  groups:
  - name: spot
    max: 50
    types: [m6i.2xlarge, m6i.xlarge]
    spot: true
    zones: [a, b, c]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
      k8s.io/cluster-autoscaler/machine-type-fallback: ordered
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 12
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {spot/m6i.2xlarge: 6}
    launched: 6
    events:
    - '(spot m6i.2xlarge in us-east-1a)'
    - '(spot m6i.2xlarge in us-east-1c)'
