# Retold from https://github.com/kubernetes/autoscaler/issues/2057
version: v1
about: >-
  With the tag, the type that fits is asked for. It gets the label that only a live node of the other type
  shows.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
aws:
  groups:
  - name: mixed
    max: 50
    types: [m5.2xlarge, m5.xlarge]
    size: 1
    labels: {team: web}
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
      k8s.io/cluster-autoscaler/machine-type-fallback: ordered
given:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
steps:
- wait: 2m
  apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: big}
    spec:
      replicas: 1
      selector: {matchLabels: {app: big}}
      template:
        metadata: {labels: {app: big}}
        spec:
          nodeSelector: {team: web}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 6, memory: 1Gi}}}
  expect:
    nodes: {mixed/m5.xlarge: 1, mixed/m5.2xlarge: 1}
