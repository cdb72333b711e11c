version: v1
about: >-
  The spot split with no cloud: the large spot template has no stock, so fake small spot nodes are made. They go again with
  their pods.
real: true
provider: kwok
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --node-delete-delay-after-taint=0s
- --expander=prefer-spot,least-nodes
cloudGroups:
- {name: spot-large, max: 10, capacity: {cpu: 16, memory: 64Gi}, machineType: large, spot: true, price: 0.28, stock: 0}
- {name: spot-small, max: 10, capacity: {cpu: 8, memory: 32Gi}, machineType: small, spot: true, price: 0.14}
- {name: on-demand-large, max: 10, capacity: {cpu: 16, memory: 64Gi}, machineType: large, price: 0.77}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 4
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 7, memory: 1Gi}}}
  expect:
    stays: 0s
    nodes: {spot-small: 4}
    events:
    - 'SteppedDown: Stepped down from spot-large'
- scale: {job: 1}
  expect:
    nodes: {spot-small: 1}
    launched: 4
