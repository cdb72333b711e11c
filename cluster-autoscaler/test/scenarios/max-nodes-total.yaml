version: v1
about: >-
  The limit on nodes counts those on their way.
flags:
- --max-nodes-total=3
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, size: 1, boot: 1m}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 5
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    within: 2m
    nodes: {pool: 3}
    pending: 2
    launched: 2
    events:
    - 'scale-up: max total nodes in cluster reached'
    - 'MaxNodesTotalReached: Max total nodes in cluster reached: 3'
