version: v1
about: >-
  The autoscaler is killed while machines boot. The next process credits them and launches nothing.
real: true
flags:
- --leader-elect=false
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, boot: 8s}
- {name: large, max: 50, capacity: {cpu: 16, memory: 64Gi}, boot: 8s}
steps:
- killWhen: launching
  apply:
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
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 12Gi}}}
  expect:
    nodes: {pool: 3}
    launched: 3
