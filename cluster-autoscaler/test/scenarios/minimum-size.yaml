version: v1
about: >-
  A group below its minimum is raised to it, and those nodes serve the pods.
flags:
- --enforce-node-group-min-size
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, min: 3}
- {name: snug, max: 50, capacity: {cpu: 3, memory: 4Gi}}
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
    nodes: {pool: 3}
    launched: 3
