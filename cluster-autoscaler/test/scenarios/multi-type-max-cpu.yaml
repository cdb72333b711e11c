version: v1
about: >-
  maxCPU bounds the group by cores over all its types. The type that is not listed is never grown.
flags:
- --node-groups-config=groups.yaml
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: batch
      maxCPU: 22
      selector: {team: batch}
      machineTypes: [m6i.2xlarge, m6i.xlarge]
cloudGroups:
- {name: batch-a, max: 50, capacity: {cpu: 8, memory: 32Gi}, machineType: m6i.2xlarge, price: 0.384, labels: {team: batch}, stock: 2}
- {name: batch-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, labels: {team: batch}}
- {name: batch-c, max: 50, capacity: {cpu: 16, memory: 64Gi}, machineType: m5.4xlarge, price: 0.768, labels: {team: batch}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 7
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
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
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 15, memory: 1Gi}}}
  expect:
    nodes: {batch-a: 2, batch-b: 1}
    pending: 3
    events:
    - 'max node group CPU reached'
    - 'type not listed in the node groups file'
