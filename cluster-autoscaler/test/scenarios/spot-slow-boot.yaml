version: v1
about: >-
  A machine that takes longer to boot than the fallback timeout is not cancelled.
flags:
- --expander=prefer-spot,least-nodes
cloudGroups:
- {name: spot, max: 50, capacity: {cpu: 4, memory: 16Gi}, spot: true, boot: 5m}
- {name: on-demand, max: 50, capacity: {cpu: 4, memory: 16Gi}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    within: 6m
    nodes: {spot: 2}
    launched: 2
