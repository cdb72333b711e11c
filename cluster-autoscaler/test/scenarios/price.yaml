version: v1
about: >-
  The price expander takes the cheaper of two machines that the pod fits alike.
flags:
- --expander=price
cloudGroups:
- {name: storage, max: 50, capacity: {cpu: 8, memory: 61Gi}, machineType: i3.2xlarge, price: 0.624}
- {name: memory, max: 50, capacity: {cpu: 8, memory: 64Gi}, machineType: r5.2xlarge, price: 0.504}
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
          - {name: main, image: example, resources: {requests: {cpu: 4, memory: 30Gi}}}
  expect:
    nodes: {memory: 1}
