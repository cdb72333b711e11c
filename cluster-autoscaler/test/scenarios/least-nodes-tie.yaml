# Retold from https://github.com/kubernetes/autoscaler/pull/6792
version: v1
about: >-
  16 pods of 1 CPU get one node of 16 CPUs, not four of 4. Two groups can do that, and the next expander picks
  the one with less idle memory.
flags:
- --expander=least-nodes,least-waste
cloudGroups:
- {name: small, max: 50, capacity: {cpu: 4, memory: 16Gi}}
- {name: large-memory, max: 50, capacity: {cpu: 16, memory: 128Gi}, price: 0.5}
- {name: large, max: 50, capacity: {cpu: 16, memory: 64Gi}, price: 0.9}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 16
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 2Gi}}}
  expect:
    nodes: {large: 1}
    launched: 1
