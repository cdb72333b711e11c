# Retold from https://github.com/kubernetes/autoscaler/issues/7873
version: v1
about: >-
  The autoscaler is killed every four minutes. The unneeded timers carry on, so the nodes still go after ten.
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, size: 8}
steps:
- expect:
    stays: 4m
    nodes: {pool: 8}
- killWhen: now
  expect:
    stays: 4m
    nodes: {pool: 8}
- killWhen: now
  expect:
    within: 150s
    nodes: {}
