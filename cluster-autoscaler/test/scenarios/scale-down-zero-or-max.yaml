version: v1
about: >-
  A zero-or-max group grows and shrinks as a whole.
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --scale-down-delay-after-failure=2s
- --unremovable-node-recheck-timeout=1s
- --node-delete-delay-after-taint=1s
cloudGroups:
- {name: slice, max: 4, capacity: {cpu: 4, memory: 16Gi}, zeroOrMax: true}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: train}
    spec:
      replicas: 1
      selector: {matchLabels: {app: train}}
      template:
        metadata: {labels: {app: train}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {slice: 4}
- scale: {train: 0}
  expect:
    nodes: {}
    launched: 4
