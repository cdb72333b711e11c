# Retold from https://github.com/kubernetes/autoscaler/issues/6191
version: v1
about: >-
  Groups of 15 and 16 CPUs are similar with the CPU ratio at 0.1. Two nodes of each hold the 62 pods exactly.
real: true
flags:
- --balance-similar-node-groups
- --balance-similar-node-groups-max-capacity-cpu-difference-ratio=0.1
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 15, memory: 64Gi}, machineType: custom-15, zone: a, price: 0.72}
- {name: zone-b, max: 50, capacity: {cpu: 16, memory: 64Gi}, machineType: custom-16, zone: b, price: 0.77}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 62
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 512Mi}}}
  expect:
    nodes: {zone-a: 2, zone-b: 2}
    launched: 4
