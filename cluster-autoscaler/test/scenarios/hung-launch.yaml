version: v1
about: >-
  A launch that hangs delays no other group, and its pods move on once it is clear that it did nothing.
cloudGroups:
- {name: hung, max: 50, capacity: {cpu: 4, memory: 16Gi}, hung: [increase], labels: {team: a}}
- {name: spare, max: 50, capacity: {cpu: 8, memory: 64Gi}, labels: {team: a}}
- {name: other, max: 50, capacity: {cpu: 4, memory: 16Gi}, labels: {team: b}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: a}
    spec:
      replicas: 1
      selector: {matchLabels: {app: a}}
      template:
        metadata: {labels: {app: a}}
        spec:
          nodeSelector: {team: a}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: b}
    spec:
      replicas: 1
      selector: {matchLabels: {app: b}}
      template:
        metadata: {labels: {app: b}}
        spec:
          nodeSelector: {team: b}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    within: 5s
    stays: 30s
    nodes: {other: 1}
    pending: 1
- expect:
    nodes: {other: 1, spare: 1}
    events:
    - 'FailedToScaleUpGroup: Scale-up failed for group hung'
