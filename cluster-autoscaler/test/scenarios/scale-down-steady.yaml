# Retold from https://github.com/aws/karpenter-provider-aws/issues/8536
version: v1
about: >-
  A burst ends. The cluster shrinks, climbs to spot, and then stays as it is for hours.
flags:
- --return-to-spot
- --expander=prefer-spot,least-nodes
cloudGroups:
- {name: spot, max: 50, capacity: {cpu: 4, memory: 16Gi}, spot: true, price: 0.07, stock: 0}
- {name: on-demand, max: 50, capacity: {cpu: 4, memory: 16Gi}, price: 0.19}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 32
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
  expect:
    nodes: {on-demand: 8}
- cloudGroups: [{name: spot, stock: 100}]
  scale: {web: 8}
  expect:
    within: 2h
    stays: 2h
    nodes: {spot: 2}
    launched: 10
