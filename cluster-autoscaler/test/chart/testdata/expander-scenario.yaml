version: v1
about: >-
  Only the server knows the order and prefers spot. The first type is out of stock, so the second is used. Alone, the
  autoscaler would take the cheaper third.
real: true
flags: [--expander=grpc]
cloudGroups:
- {name: first, max: 9, capacity: {cpu: 16, memory: 64Gi}, machineType: m.16, labels: {team: batch}, spot: true, price: 0.4, stock: 0}
- {name: second, max: 9, capacity: {cpu: 8, memory: 32Gi}, machineType: m.8, labels: {team: batch}, spot: true, price: 0.2}
- {name: third, max: 9, capacity: {cpu: 4, memory: 16Gi}, machineType: m.4, labels: {team: batch}, spot: true, price: 0.05}
- {name: on-demand, max: 9, capacity: {cpu: 3, memory: 4Gi}, machineType: c.3, price: 0.3}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 4
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 3Gi}}}
  expect:
    nodes: {second: 2}
    launched: 2
