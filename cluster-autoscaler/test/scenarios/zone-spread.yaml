version: v1
about: >-
  From zero, pods that spread over zones and keep off each other get all their nodes in one plan.
real: true
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: a}
- {name: zone-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: b}
- {name: zone-c, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: c}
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
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
              - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 100m, memory: 1Gi}}}
  expect:
    nodes: {zone-a: 4, zone-b: 4, zone-c: 4}
    launched: 12
    events:
    - 'size set to 4 instead of 0'
    noEvents:
    - 'instead of 1'
    - 'instead of 2'
    - 'instead of 3'
