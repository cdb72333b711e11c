version: v1
about: >-
  The small type is preferred, but 20 pods and room for 10 nodes call for the large one.
flags:
- --node-groups-config=groups.yaml
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: batch
      maxSize: 10
      selector: {team: batch}
      machineTypes: [m6i.xlarge, m6i.2xlarge]
cloudGroups:
- {name: batch-a, max: 50, capacity: {cpu: 8, memory: 32Gi}, machineType: m6i.2xlarge, price: 0.384, labels: {team: batch}}
- {name: batch-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, labels: {team: batch}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 20
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {batch-a: 10}
    launched: 10
    events:
    - 'to batch-a (on-demand m6i.2xlarge) for 10 nodes: limit'
