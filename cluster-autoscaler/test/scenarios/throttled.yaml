version: v1
about: >-
  Throttling is no stock-out. The same group is asked again, and the pods do not fall back.
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, throttle: 3}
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
    nodes: {pool: 3}
    launched: 3
    noEvents:
    - 'Failed'
