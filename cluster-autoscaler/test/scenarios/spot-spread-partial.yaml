version: v1
about: >-
  Pods spread over three zones, and spot runs out in two of them, once in silence. Only the share that those zones
  lack goes on demand.
flags:
- --expander=prefer-spot,least-nodes
cloudGroups:
- {name: spot-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: a, spot: true}
- {name: spot-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: b, spot: true, stock: 1}
- {name: spot-c, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: c, spot: true, stock: 2, whenOut: unlisted}
- {name: on-demand-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: a}
- {name: on-demand-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: b}
- {name: on-demand-c, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: c}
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
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
          topologySpreadConstraints:
          - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
  expect:
    within: 100s
    nodes: {spot-a: 4, spot-b: 1, spot-c: 2, on-demand-b: 3, on-demand-c: 2}
    launched: 12
