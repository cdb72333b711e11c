version: v1
about: >-
  The 4-CPU group has room for one node, so it wins the first round. The plan drops that node again, because two
  of 16 CPUs hold all 32 pods.
real: true
flags:
- --expander=least-nodes
cloudGroups:
- {name: small, max: 1, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192}
- {name: medium, max: 50, capacity: {cpu: 8, memory: 32Gi}, machineType: m6i.2xlarge, price: 0.384}
- {name: large, max: 50, capacity: {cpu: 16, memory: 64Gi}, machineType: m6i.4xlarge, price: 0.768}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 32
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 2Gi}}}
  expect:
    nodes: {large: 2}
    launched: 2
