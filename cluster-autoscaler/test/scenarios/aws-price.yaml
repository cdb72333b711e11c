# Retold from https://github.com/kubernetes/autoscaler/issues/1821
version: v1
about: >-
  The pod fits both types about equally, and the price expander takes the cheaper.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --expander=price
aws:
  groups:
  - name: a-storage
    max: 50
    types: [m5d.xlarge]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: b-plain
    max: 50
    types: [m5.xlarge]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
steps:
- apply:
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
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 8Gi}}}
  expect:
    nodes: {b-plain: 1}
