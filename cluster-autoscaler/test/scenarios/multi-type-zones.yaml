version: v1
about: >-
  The zones of one rung are level, and share its nodes without the balancing flag. Priority patterns know the
  group by its name.
flags:
- --node-groups-config=groups.yaml
- --expander=priority
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: batch
      maxSize: 10
      selector: {team: batch}
      machineTypes: [m6i.xlarge]
cloudGroups:
- {name: batch-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, zone: a, labels: {team: batch}}
- {name: batch-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, zone: b, labels: {team: batch}}
- {name: batch-c, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, zone: c, labels: {team: batch}}
- {name: snug, max: 50, capacity: {cpu: 3, memory: 4Gi}}
given:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data:
    priorities: |
      20: [^batch$]
      10: [snug]
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 6
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {batch-a: 2, batch-b: 2, batch-c: 2}
