version: v1
about: A limit that the plan itself reaches is not why the other offerings lost.
flags: [--dry-run, --node-groups-config=groups.yaml, --max-nodes-total=1]
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - {name: ladder, cloudGroups: [first, second]}
cloudGroups:
- {name: first, max: 5, capacity: {cpu: 4, memory: 16Gi}}
- {name: second, max: 5, capacity: {cpu: 4, memory: 16Gi}}
- {name: wide, max: 5, capacity: {cpu: 16, memory: 64Gi}}
steps:
- apply:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
      - {name: main, image: example, resources: {requests: {cpu: 3}}}
  expect:
    pending: 1
    explain:
      pods/default/web:
      - gets a new node of first
      - second (on-demand) node group ladder has a higher rung that is available
      - wide (on-demand) the least-waste expander preferred first
