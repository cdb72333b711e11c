version: v1
about: >-
  A quota error on the 12xlarge rules out the 24xlarge of the same family without asking. The 4xlarge may use
  what is left of the quota.
flags:
- --node-groups-config=groups.yaml
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: jobs
      cloudGroups: [medium, large, small]
cloudGroups:
- {name: medium, max: 50, capacity: {cpu: 48, memory: 192Gi}, machineType: m6i.12xlarge, spot: true, stock: 0, whenOut: quota}
- {name: large, max: 50, capacity: {cpu: 96, memory: 384Gi}, machineType: m6i.24xlarge, spot: true}
- {name: small, max: 50, capacity: {cpu: 16, memory: 64Gi}, machineType: m6i.4xlarge, spot: true}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 2
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 15, memory: 1Gi}}}
  expect:
    nodes: {small: 2}
    launched: 2
    events:
    - 'QUOTA_EXCEEDED'
