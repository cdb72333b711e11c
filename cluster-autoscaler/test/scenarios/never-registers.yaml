version: v1
about: >-
  A machine that never becomes a node is deleted at the provision time, and its pod goes elsewhere.
flags:
- --max-node-provision-time=2m
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, duds: 1}
- {name: other, max: 50, capacity: {cpu: 8, memory: 64Gi}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    within: 130s
    nodes: {pool: 1, other: 1}
    launched: 3
    events:
    - 'ScaleUpTimedOut: Nodes added to group pool failed to register within 2m0s'
    - 'DeleteUnregistered: Removed unregistered node sandbox://pool/pool-0'
    status:
    - 'status: Backoff'
    - 'errorCode: timeout'
