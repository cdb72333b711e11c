# Retold from https://github.com/kubernetes/autoscaler/issues/9150
version: v1
about: >-
  20 pods that spread over two zones, one to a node, get ten nodes in each from one decision.
flags:
- --balance-similar-node-groups
- --parallel-scale-up
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: a}
- {name: zone-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: b}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 20
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          topologySpreadConstraints:
          - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {zone-a: 10, zone-b: 10}
    events:
    - 'group zone-a size set to 10 instead of 0'
    - 'group zone-b size set to 10 instead of 0'
