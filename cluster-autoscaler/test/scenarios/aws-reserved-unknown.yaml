# Retold from https://github.com/kubernetes/autoscaler/issues/2809
version: v1
about: >-
  A group reserves more than anyone could know. Its first node shows that, and the mistake is not repeated.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
aws:
  groups:
  - name: small
    max: 50
    types: [m5.large]
    reservedMiB: 3000
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: large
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
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 6Gi}}}
  expect:
    nodes: {small: 1, large: 1}
    launched: 2
