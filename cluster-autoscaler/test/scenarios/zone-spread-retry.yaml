version: v1
about: >-
  While one zone keeps failing, its retries buy nothing in the other zone. Once a retry works, the other zone follows.
flags: [--scale-down-unneeded-time=1m, --scale-down-delay-after-add=0s, --max-node-group-backoff-duration=5m]
cloudGroups:
- {name: zone-a, max: 50, size: 1, capacity: {cpu: 4, memory: 16Gi}, zone: a, stock: 0}
- {name: zone-b, max: 50, size: 1, capacity: {cpu: 4, memory: 16Gi}, zone: b}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 8
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          topologySpreadConstraints:
          - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    within: 4m
    stays: 20m
    nodes: {zone-a: 1, zone-b: 2}
    probing: true
    pending: 5
    launched: 3
- cloudGroups: [{name: zone-a, stock: 50}]
  expect:
    within: 6m
    nodes: {zone-a: 4, zone-b: 4}
    launched: 8
