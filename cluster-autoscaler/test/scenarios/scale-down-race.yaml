# Retold from https://github.com/kubernetes/autoscaler/issues/4223
version: v1
about: >-
  A pod that must not be evicted lands on a node just after it was tainted. The removal backs out.
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --scale-down-delay-after-failure=2s
- --unremovable-node-recheck-timeout=1s
- --node-delete-delay-after-taint=10s
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, size: 1}
steps:
- expect:
    within: 10s
    stays: 0s
    nodes: {pool: 1}
    draining: 1
- apply:
  - apiVersion: v1
    kind: Pod
    metadata: {name: late, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
    spec: {nodeName: pool-0, containers: [{name: main, image: example}]}
  expect:
    nodes: {pool: 1}
    launched: 0
    events:
    - 'ScaleDownFailed: failed to delete empty node: pod default/late has safe-to-evict "false"'
