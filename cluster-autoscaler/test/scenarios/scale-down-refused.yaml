version: v1
about: >-
  The cloud refuses to delete a node. The node is handed back, and goes once the cloud works again, although the
  reply is lost.
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --scale-down-delay-after-failure=5m
- --unremovable-node-recheck-timeout=1s
- --node-delete-delay-after-taint=1s
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, size: 1, broken: [delete]}
steps:
- expect:
    within: 3m
    nodes: {pool: 1}
    events:
    - 'ScaleDownFailed: failed to delete empty node: the instance is still running'
- cloudGroups: [{name: pool, broken: [], lossy: [delete]}]
  expect:
    within: 6m
    nodes: {}
    events:
    - 'empty node pool-0 removed'
