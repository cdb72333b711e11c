version: v1
about: >-
  Three preferred groups stay silent for longer than a backoff lasts. Each gets one try before any gets a
  second, so the last group is reached.
flags:
- --expander=priority
cloudGroups:
- {name: first, max: 50, capacity: {cpu: 4, memory: 16Gi}, stock: 0, whenOut: silent}
- {name: second, max: 50, capacity: {cpu: 4, memory: 16Gi}, stock: 0, whenOut: unlisted}
- {name: third, max: 50, capacity: {cpu: 4, memory: 16Gi}, stock: 0, whenOut: silent}
- {name: last, max: 50, capacity: {cpu: 4, memory: 16Gi}}
given:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data:
    priorities: |
      4: [first]
      3: [second]
      2: [third]
      1: [last]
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
    within: 46m
    nodes: {last: 2}
    launched: 2
