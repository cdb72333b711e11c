# Retold from https://github.com/kubernetes/autoscaler/issues/7928
version: v1
about: >-
  One group refuses to lower a target that it never fills, one cannot be read and one hangs. The healthy group
  grows without delay.
flags:
- --max-node-provision-time=1m
cloudGroups:
- {name: stuck, max: 50, capacity: {cpu: 2, memory: 8Gi}, size: 1, missing: 1, stock: 0, whenOut: unlisted, broken: [decrease]}
- {name: unreadable, max: 50, capacity: {cpu: 4, memory: 16Gi}, broken: [read]}
- {name: hung, max: 50, capacity: {cpu: 4, memory: 16Gi}, hung: [read]}
- {name: healthy, max: 50, capacity: {cpu: 8, memory: 32Gi}}
steps:
- wait: 2m
  apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 4
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    within: 5s
    nodes: {stuck: 1, healthy: 2}
    coming: 1
    events:
    - 'FailedToRevertScaleUp: Failed to decrease target size for group stuck'
    - 'NodeGroupUnreadable: Group unreadable'
    - 'NodeGroupUnreadable: Group hung'
