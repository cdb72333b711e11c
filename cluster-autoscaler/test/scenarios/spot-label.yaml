version: v1
about: >-
  A label of the operator's own marks spot nodes.
flags:
- --expander=prefer-spot,least-waste
- --spot-node-label=lifecycle=cheap
cloudGroups:
- {name: snug, max: 50, capacity: {cpu: 4, memory: 16Gi}}
- {name: cheap, max: 50, capacity: {cpu: 8, memory: 64Gi}, labels: {lifecycle: cheap}}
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
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {cheap: 1}
