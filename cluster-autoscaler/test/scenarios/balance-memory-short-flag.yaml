# Retold from https://github.com/kubernetes/autoscaler/issues/5381
version: v1
about: >-
  The ratio under its short name, and no other flag, gives 2/2/2.
flags:
- --balance-similar-node-groups
- --memory-difference-ratio=0.03
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 4, memory: 15919140Ki}, allocatable: {cpu: 3920m, memory: 14902308Ki}, machineType: m5d.xlarge, zone: a, spot: true, price: 0.226}
- {name: zone-b, max: 50, capacity: {cpu: 4, memory: 16203808Ki}, allocatable: {cpu: 3920m, memory: 15186976Ki}, machineType: t3.xlarge, zone: b, spot: true, price: 0.1664}
- {name: zone-c, max: 50, capacity: {cpu: 4, memory: 16203808Ki}, allocatable: {cpu: 3920m, memory: 15186976Ki}, machineType: t3.xlarge, zone: c, spot: true, price: 0.1664}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 6
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 8Gi}}}
  expect:
    nodes: {zone-a: 2, zone-b: 2, zone-c: 2}
