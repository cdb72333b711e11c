version: v1
about: >-
  With its DaemonSets a 12xlarge no longer holds the pod, so only on-demand can serve it.
flags:
- --expander=prefer-spot,least-nodes
cloudGroups:
- {name: spot-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, spot: true, price: 1.70, stock: 0}
- {name: spot-12xlarge, max: 50, capacity: {cpu: 48, memory: 192Gi}, allocatable: {cpu: 47810m, memory: 183Gi}, machineType: m6i.12xlarge, spot: true, price: 0.85}
- {name: on-demand-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, price: 4.608}
given:
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent}
  spec:
    selector: {matchLabels: {app: agent}}
    template:
      metadata: {labels: {app: agent}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 2500m, memory: 64Mi}}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 2
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 45500m, memory: 87Gi}}}
  expect:
    nodes: {on-demand-24xlarge: 1}
    launched: 1
