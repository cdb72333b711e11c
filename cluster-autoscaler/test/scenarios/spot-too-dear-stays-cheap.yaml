version: v1
about: >-
  The split is passed over for its price. The next expander would take the on-demand machine that is dearer
  still, and must not.
flags:
- --expander=prefer-spot,least-nodes
cloudGroups:
- {name: spot-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, spot: true, price: 1.70, stock: 0}
- {name: spot-12xlarge, max: 50, capacity: {cpu: 48, memory: 192Gi}, allocatable: {cpu: 47810m, memory: 183Gi}, machineType: m6i.12xlarge, spot: true, price: 2.40}
- {name: on-demand-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, price: 4.608}
- {name: on-demand-48xlarge, max: 50, capacity: {cpu: 192, memory: 768Gi}, machineType: m6a.48xlarge, price: 12}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 4
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 45500m, memory: 87Gi}}}
  expect:
    nodes: {on-demand-24xlarge: 2}
    launched: 2
