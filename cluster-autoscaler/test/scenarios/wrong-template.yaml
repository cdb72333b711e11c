version: v1
about: >-
  The provider predicts more memory than a node has. The first node corrects that, so the mistake is made once.
cloudGroups:
- {name: small, max: 50, capacity: {cpu: 4, memory: 7Gi}, predicted: {cpu: 4, memory: 8Gi}}
- {name: large, max: 50, capacity: {cpu: 4, memory: 15Gi}}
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
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 7500Mi}}}
  expect:
    nodes: {small: 1, large: 1}
    launched: 2
