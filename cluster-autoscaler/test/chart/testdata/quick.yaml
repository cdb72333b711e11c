# The test runs the binary itself, so a pod would only wait for a node.
replicaCount: 0
autoDiscovery: {clusterName: shop}
nodeGroupsConfig:
  version: v1
  nodeGroups: [{name: pool, cloudGroups: [workers]}]
balanceRatios: {memory: 0.03, cpu: 0.01}
expanderPriorities: {10: [pool]}
extraArgs:
  expander: priority,least-waste
  balance-similar-node-groups: true
  scan-interval: 1s
  scale-down-unneeded-time: 1s
  scale-down-delay-after-add: 0s
  node-delete-delay-after-taint: 0s
  unremovable-node-recheck-timeout: 1s
