version: v1
about: >-
  The cloud raises the target and says nothing. After the fallback timeout the capacity is withdrawn, so it does
  not arrive when the stock returns.
flags:
- --node-groups-config=groups.yaml
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: jobs
      cloudGroups: [on-demand-24xlarge, spot-12xlarge, spot-24xlarge]
      machineTypes: [m6i.24xlarge, m6i.12xlarge]
cloudGroups:
- {name: spot-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, spot: true, price: 1.70, stock: 0, whenOut: unlisted}
- {name: spot-12xlarge, max: 50, capacity: {cpu: 48, memory: 192Gi}, allocatable: {cpu: 47810m, memory: 183Gi}, machineType: m6i.12xlarge, spot: true, price: 0.85}
- {name: on-demand-24xlarge, max: 50, capacity: {cpu: 96, memory: 384Gi}, allocatable: {cpu: 95690m, memory: 370Gi}, machineType: m6i.24xlarge, price: 4.608}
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
    within: 2s
    stays: 85s
    nodes: {}
    coming: 2
    pending: 4
- expect:
    within: 12s
    nodes: {spot-12xlarge: 4}
    events:
    - 'to spot-12xlarge (spot m6i.12xlarge) for 4 nodes: timeout'
- cloudGroups: [{name: spot-24xlarge, stock: 10}]
  expect:
    nodes: {spot-12xlarge: 4}
    launched: 4
