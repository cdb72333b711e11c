version: v1
about: >-
  Two launches of an old node's successor in a row bring no machine that the provider lists. It may list only those that
  have joined, so the rollout stops as it does for a bad image.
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
- expect:
    within: 25m
    stays: 2h
    nodes: {pool: 1}
    events: ['UpkeepStopped: No node of group pool is replaced for the reason expired: the rollout has stopped']
