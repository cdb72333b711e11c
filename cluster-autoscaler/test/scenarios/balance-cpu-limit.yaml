# Retold from https://github.com/kubernetes/autoscaler/issues/6191
version: v1
about: >-
  Balanced groups of unequal size count against --cores-total by their real sizes.
flags:
- --balance-similar-node-groups
- --cpu-difference-ratio=0.1
- --cores-total=0:60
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
    nodes: {zone-a: 1, zone-b: 2}
    pending: 15
