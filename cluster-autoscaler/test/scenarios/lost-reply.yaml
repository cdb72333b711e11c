version: v1
about: >-
  The cloud launches the nodes and its reply is lost. Nothing is launched twice.
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, lossy: [increase], boot: 3m}
- {name: other, max: 50, capacity: {cpu: 8, memory: 64Gi}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    within: 4m
    nodes: {pool: 3}
    launched: 3
    events:
    - 'TriggeredScaleUp'
    noEvents:
    - 'Failed'
