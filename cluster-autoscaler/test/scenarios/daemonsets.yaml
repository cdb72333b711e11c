version: v1
about: >-
  DaemonSets are charged to each new node, also one that sets only limits. One that selects other nodes is not.
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}}
given:
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: logs}
  spec:
    selector: {matchLabels: {app: logs}}
    template:
      metadata: {labels: {app: logs}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 1, memory: 64Mi}}}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: mesh}
  spec:
    selector: {matchLabels: {app: mesh}}
    template:
      metadata: {labels: {app: mesh}}
      spec:
        containers:
        - {name: main, image: example, resources: {limits: {cpu: 500m}}}
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: gpu-driver}
  spec:
    selector: {matchLabels: {app: gpu-driver}}
    template:
      metadata: {labels: {app: gpu-driver}}
      spec:
        nodeSelector: {gpu: "true"}
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 2, memory: 64Mi}}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 6
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
  expect:
    nodes: {pool: 3}
    launched: 3
    events:
    - 'size set to 3 instead of 0'
