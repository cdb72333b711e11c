version: v1
about: >-
  The least-cost expander mixes sizes: two large nodes, which are cheaper by the core, and a small one for the rest.
  That is $1.74 an hour, where small nodes alone are $1.80 and large ones $2.31.
flags:
- --expander=least-cost
cloudGroups:
- {name: large, max: 50, capacity: {cpu: 16, memory: 64Gi}, machineType: m6i.4xlarge, price: 0.77}
- {name: small, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m5.xlarge, price: 0.2}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 36
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 950m, memory: 2Gi}}}
  expect:
    nodes: {large: 2, small: 1}
    launched: 3
