version: v1
about: >-
  The node groups file reloads live. A bad version is reported, and the last good one stays in use.
flags:
- --node-groups-config=groups.yaml
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: batch
      maxSize: 10
      selector: {team: batch}
      machineTypes: [m6i.2xlrge, m6i.xlarge]
cloudGroups:
- {name: batch-a, max: 50, capacity: {cpu: 8, memory: 32Gi}, machineType: m6i.2xlarge, price: 0.384, labels: {team: batch}}
- {name: batch-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, labels: {team: batch}}
- {name: batch-c, max: 50, capacity: {cpu: 16, memory: 64Gi}, machineType: m5.4xlarge, price: 0.768, labels: {team: batch}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {batch-b: 1}
    events:
    - 'NodeGroupsConfigWarning: node group "batch": no member offers machine type "m6i.2xlrge" (did you mean "m6i.2xlarge"?)'
- files:
    groups.yaml: |
      version: v1
      nodeGroups:
      - name: batch
        maxSzie: 10
        selector: {team: batch}
        machineTypes: [m6i.2xlarge]
  scale: {web: 2}
  expect:
    nodes: {batch-b: 2}
    events:
    - 'nodeGroups[0].maxSzie: unknown field (did you mean "maxSize"?)'
- files:
    groups.yaml: |
      version: v1
      nodeGroups:
      - name: batch
        maxSize: 10
        selector: {team: batch}
        machineTypes: [m6i.2xlarge]
      - {name: other, cloudGroups: [batch-a]}
  scale: {web: 3}
  expect:
    nodes: {batch-b: 3}
    events:
    - 'cloud group "batch-a" is in node groups "batch" and "other"'
- files:
    groups.yaml: |
      version: v1
      nodeGroups:
      - name: batch
        maxSize: 10
        selector: {team: batch}
        machineTypes: [m6i.2xlarge]
  scale: {web: 4}
  expect:
    nodes: {batch-a: 1, batch-b: 3}
    events:
    - 'NodeGroupsConfigReloaded'
