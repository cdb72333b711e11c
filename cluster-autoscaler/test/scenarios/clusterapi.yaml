version: v1
about: >-
  A MachineDeployment grows from zero, one node for each workload. When the second workload ends, its Machine goes, and not
  the first by name. A MachineSet and a MachinePool do the same, and a failed Machine hands its pod on.
real: true
provider: clusterapi
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --node-delete-delay-after-taint=0s
- --kube-client-qps=50
cloudGroups:
- {name: web, max: 5, capacity: {cpu: 4, memory: 16Gi}}
- {name: scarce, max: 5, capacity: {cpu: 8, memory: 16Gi}, labels: {size: large}, stock: 0}
- {name: set, kind: MachineSet, max: 1, capacity: {cpu: 8, memory: 32Gi}, labels: {size: large}}
- {name: pool, kind: MachinePool, max: 5, capacity: {cpu: 8, memory: 64Gi}, labels: {size: large}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: first}
    spec:
      replicas: 1
      selector: {matchLabels: {app: first}}
      template:
        metadata: {labels: {app: first}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect: {nodes: {web: 1}, stays: 0s}
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: second}
    spec:
      replicas: 1
      selector: {matchLabels: {app: second}}
      template:
        metadata: {labels: {app: second}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect: {nodes: {web: 2}, stays: 0s}
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: third}
    spec:
      replicas: 1
      selector: {matchLabels: {app: third}}
      template:
        metadata: {labels: {app: third}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: large}
    spec:
      replicas: 2
      selector: {matchLabels: {app: large}}
      template:
        metadata: {labels: {app: large}}
        spec:
          nodeSelector: {size: large}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 7, memory: 1Gi}}}
  expect:
    stays: 0s
    nodes: {web: 3, set: 1, pool: 1}
    events:
    - 'due to OutOfResource.InsufficientResources'
- scale: {second: 0, large: 0}
  expect:
    nodes: {web: 2}
    launched: 5
    events:
    - 'Scale-down: empty node web-1 removed'
