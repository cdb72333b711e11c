# Retold from https://github.com/kubernetes/autoscaler/issues/6452
version: v1
about: >-
  A tainted group shrinks to zero, and then the taint is taken out of its definition. What its node taught must
  be forgotten.
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, size: 1, taints: ["dedicated=batch:NoSchedule"]}
steps:
- wait: 2m
  cloudGroups: [{name: pool, remove: 1}]
  expect:
    nodes: {}
- apply:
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
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
  expect:
    nodes: {}
    pending: 1
    events:
    - 'NotTriggerScaleUp: pod didn''t trigger scale-up: 1 node(s) had untolerated taint'
- cloudGroups: [{name: pool, taints: []}]
  expect:
    nodes: {pool: 1}
    launched: 1
