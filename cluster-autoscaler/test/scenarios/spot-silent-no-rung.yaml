version: v1
about: >-
  No lower rung can hold the pod, so the fallback timeout does not apply and the late machine is welcome.
flags:
- --expander=prefer-spot,least-nodes
cloudGroups:
- {name: spot-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, spot: true, price: 1.70, stock: 0, whenOut: unlisted}
- {name: spot-12xlarge, max: 50, capacity: {cpu: 48, memory: 192Gi}, allocatable: {cpu: 47810m, memory: 183Gi}, machineType: m6i.12xlarge, spot: true, price: 0.85}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 1
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 90, memory: 1Gi}}}
  expect:
    stays: 5m
    nodes: {}
    coming: 1
    pending: 1
- cloudGroups: [{name: spot-24xlarge, stock: 1}]
  expect:
    nodes: {spot-24xlarge: 1}
    launched: 1
