# Retold from https://github.com/gardener/machine-controller-manager/issues/801
version: v1
about: >-
  One node group has three machine types and one maximum. The first is out of stock, so the small pods get the
  second. The big pod fits only the third. Once the first is back, it is preferred again.
real: true
flags:
- --node-groups-config=groups.yaml
- --initial-node-group-backoff-duration=10s
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: batch
      maxSize: 10
      selector: {team: batch}
      machineTypes: [m6i.2xlarge, m6i.xlarge, m5.4xlarge]
cloudGroups:
- {name: batch-a, max: 50, capacity: {cpu: 8, memory: 32Gi}, machineType: m6i.2xlarge, price: 0.384, labels: {team: batch}, stock: 0}
- {name: batch-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, labels: {team: batch}}
- {name: batch-c, max: 50, capacity: {cpu: 16, memory: 64Gi}, machineType: m5.4xlarge, price: 0.768, taints: ["big=true:NoSchedule"], labels: {team: batch}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: small}
    spec:
      replicas: 3
      selector: {matchLabels: {app: small}}
      template:
        metadata: {labels: {app: small}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: big}
    spec:
      replicas: 1
      selector: {matchLabels: {app: big}}
      template:
        metadata: {labels: {app: big}}
        spec:
          tolerations: [{key: big, operator: Exists}]
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 15, memory: 1Gi}}}
  expect:
    within: 5s
    stays: 5s
    nodes: {batch-b: 3, batch-c: 1}
    launched: 4
    events:
    - 'TriggeredScaleUp: pod triggered scale-up: [{batch '
    - 'Stepped down from batch-a (on-demand m6i.2xlarge) to batch-b (on-demand m6i.xlarge)'
    status:
    - 'name: batch'
    - 'maxSize: 10'
- say: m6i.2xlarge is back in stock, and two more pods arrive
  wait: 10s
  cloudGroups: [{name: batch-a, stock: 50}]
  scale: {small: 5}
  expect:
    nodes: {batch-a: 1, batch-b: 3, batch-c: 1}
