# Retold from https://github.com/kubernetes/autoscaler/issues/2809
version: v1
about: >-
  Empty groups of 8 and 16 GiB each reserve 1 GiB. A pod of 7.5 GiB gets the larger at once.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
aws:
  groups:
  - name: small
    max: 50
    types: [m5.large]
    reservedMiB: 1024
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: large
    max: 50
    types: [m5.xlarge]
    reservedMiB: 1024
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
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 7680Mi}}}
  expect:
    nodes: {large: 1}
    launched: 1
