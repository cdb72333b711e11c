# Retold from https://github.com/kubernetes/autoscaler/issues/5381
version: v1
about: >-
  At the default ratio the groups are not similar, and an event says which value would match them.
flags:
- --balance-similar-node-groups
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
    nodes: {zone-a: 6}
    events:
    - 'NodeGroupsNotSimilar: Groups zone-a and zone-b are not balanced: memory capacity differs by 1.76%; they would match with --balance-similar-node-groups-max-capacity-memory-difference-ratio=0.018'
