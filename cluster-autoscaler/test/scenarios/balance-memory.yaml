version: v1
about: >-
  m5d.xlarge and t3.xlarge differ by 1.8% in memory. With the memory ratio at 0.020 the three zones share the
  nodes.
real: true
flags:
- --balance-similar-node-groups
- --balance-similar-node-groups-max-capacity-memory-difference-ratio=0.020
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
      replicas: 9
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 8Gi}}}
  expect:
    nodes: {zone-a: 3, zone-b: 3, zone-c: 3}
    launched: 9
