version: v1
about: >-
  A zone that is out of stock stops counting as an empty domain, so the pods spread over the other two.
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: a}
- {name: zone-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: b}
- {name: zone-c, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: c, stock: 0}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 12
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          topologySpreadConstraints:
          - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {zone-a: 6, zone-b: 6}
    launched: 12
