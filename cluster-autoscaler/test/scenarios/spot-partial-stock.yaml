version: v1
about: >-
  Twelve small spot machines are in stock and are used. Only the other eight pods go on demand. Machines boot in
  2 s and the batch takes 1 s, which leaves under 2 s for both steps down.
flags:
- --expander=prefer-spot,least-nodes
cloudGroups:
- {name: spot-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, spot: true, price: 1.70, stock: 0}
- {name: spot-12xlarge, max: 50, capacity: {cpu: 48, memory: 192Gi}, allocatable: {cpu: 47810m, memory: 183Gi}, machineType: m6i.12xlarge, spot: true, price: 0.85, stock: 12}
- {name: on-demand-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, price: 4.608}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 20
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 45500m, memory: 87Gi}}}
  expect:
    within: 5s
    nodes: {spot-12xlarge: 12, on-demand-24xlarge: 4}
    launched: 16
    events:
    - 'from spot-12xlarge (spot m6i.12xlarge) to on-demand-24xlarge'
