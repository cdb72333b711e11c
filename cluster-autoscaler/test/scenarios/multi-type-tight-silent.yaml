version: v1
about: >-
  The group's maximum binds and its first type stays silent. After the fallback timeout the pods get as many small
  spot nodes as leave room to serve them all, and only the rest goes on demand.
flags:
- --node-groups-config=groups.yaml
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: batch
      maxSize: 10
      cloudGroups: [spot-large, spot-small, on-demand-large]
cloudGroups:
- {name: spot-large, max: 50, capacity: {cpu: 8, memory: 32Gi}, spot: true, stock: 0, whenOut: unlisted}
- {name: spot-small, max: 50, capacity: {cpu: 4, memory: 16Gi}, spot: true}
- {name: on-demand-large, max: 50, capacity: {cpu: 8, memory: 32Gi}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 14
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    within: 100s
    nodes: {spot-small: 6, on-demand-large: 4}
    launched: 10
