version: v1
about: >-
  The cloud accepts the launch of an old node's successor, and starts no machine. That says nothing of the image, so the
  node is replaced once there is stock again.
flags: [--max-node-age=720h]
cloudGroups:
- {name: pool, max: 9, size: 1, age: 700h, capacity: {cpu: 4, memory: 16Gi}, stock: 0, whenOut: unlisted}
given:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 3}}}
steps:
- expect: {within: 17m, nodes: {pool: 1}, events: [ScaleUpTimedOut]}
- cloudGroups: [{name: pool, stock: 5}]
  expect: {within: 10m, nodes: {pool: 1}, launched: 1}
