# Retold from https://github.com/gardener/machine-controller-manager/issues/801
version: v1
about: >-
  Three worker pools in three zones form one node group of at most 10. Type A is exhausted, so B is used. A pod too big
  for B gets C. Once A is back, new nodes are A.
real: true
provider: mcm
flags:
- --node-groups-config=groups.yaml
- --scan-interval=1s
- --initial-node-group-backoff-duration=8s
- --max-node-group-backoff-duration=8s
- --control-apiserver-qps=50
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: batch
      maxSize: 10
      selector: {team: batch}
      machineTypes: [type-a, type-b, type-c]
cloudGroups:
- {name: a-z1, max: 10, machineType: type-a, zone: z1, capacity: {cpu: 4, memory: 16Gi}, labels: {team: batch, worker.gardener.cloud/pool: a}, stock: 0}
- {name: a-z2, max: 10, machineType: type-a, zone: z2, capacity: {cpu: 4, memory: 16Gi}, labels: {team: batch, worker.gardener.cloud/pool: a}, stock: 0}
- {name: a-z3, max: 10, machineType: type-a, zone: z3, capacity: {cpu: 4, memory: 16Gi}, labels: {team: batch, worker.gardener.cloud/pool: a}, stock: 0}
- {name: b-z1, max: 10, machineType: type-b, zone: z1, capacity: {cpu: 4, memory: 16Gi}, labels: {team: batch, worker.gardener.cloud/pool: b}}
- {name: b-z2, max: 10, machineType: type-b, zone: z2, capacity: {cpu: 4, memory: 16Gi}, labels: {team: batch, worker.gardener.cloud/pool: b}}
- {name: b-z3, max: 10, machineType: type-b, zone: z3, capacity: {cpu: 4, memory: 16Gi}, labels: {team: batch, worker.gardener.cloud/pool: b}}
- {name: c-z1, max: 10, machineType: type-c, zone: z1, capacity: {cpu: 16, memory: 64Gi}, labels: {team: batch, worker.gardener.cloud/pool: c}}
- {name: c-z2, max: 10, machineType: type-c, zone: z2, capacity: {cpu: 16, memory: 64Gi}, labels: {team: batch, worker.gardener.cloud/pool: c}}
- {name: c-z3, max: 10, machineType: type-c, zone: z3, capacity: {cpu: 16, memory: 64Gi}, labels: {team: batch, worker.gardener.cloud/pool: c}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 3
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    within: 10s
    stays: 0s
    nodes: {b-z1: 1, b-z2: 1, b-z3: 1}
    events:
    - 'due to OutOfResource.ResourceExhausted'
    - 'SteppedDown: '
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: big}
    spec:
      replicas: 1
      selector: {matchLabels: {app: big}}
      template:
        metadata: {labels: {app: big}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 15, memory: 1Gi}}}
  expect:
    stays: 0s
    nodes: {b-z1: 1, b-z2: 1, b-z3: 1, c-z1: 1}
- say: Type A is back
  wait: 8s
  cloudGroups: [{name: a-z1, stock: 10}, {name: a-z2, stock: 10}, {name: a-z3, stock: 10}]
  scale: {job: 9}
  expect:
    stays: 0s
    nodes: {a-z1: 2, a-z2: 2, a-z3: 2, b-z1: 1, b-z2: 1, b-z3: 1, c-z1: 1}
- say: The pools have room for 90, and the node group for 10
  scale: {job: 10}
  expect:
    totalNodes: 10
    pending: 1
    launched: 10
    events:
    - 'max node group size reached'
