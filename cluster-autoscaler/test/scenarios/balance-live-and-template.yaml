# Retold from https://github.com/kubernetes/autoscaler/issues/7513
version: v1
about: >-
  A live t3.medium reports hugepages of 0 and ephemeral storage, which the templates of the empty zones lack.
  They are still the same machine.
flags:
- --balance-similar-node-groups
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 2, memory: 3850Mi, pods: 17, hugepages-2Mi: 0, ephemeral-storage: 20Gi}, allocatable: {cpu: 1930m, memory: 3300Mi}, machineType: t3.medium, zone: a, predicted: {cpu: 2, memory: 4Gi}, size: 1}
- {name: zone-b, max: 50, capacity: {cpu: 2, memory: 3850Mi, pods: 17, hugepages-2Mi: 0, ephemeral-storage: 20Gi}, allocatable: {cpu: 1930m, memory: 3300Mi}, machineType: t3.medium, zone: b, predicted: {cpu: 2, memory: 4Gi}}
- {name: zone-c, max: 50, capacity: {cpu: 2, memory: 3850Mi, pods: 17, hugepages-2Mi: 0, ephemeral-storage: 20Gi}, allocatable: {cpu: 1930m, memory: 3300Mi}, machineType: t3.medium, zone: c, predicted: {cpu: 2, memory: 4Gi}}
given:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 1
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 1500m, memory: 1Gi}}}
steps:
- wait: 2m
  scale: {web: 6}
  expect:
    nodes: {zone-a: 2, zone-b: 2, zone-c: 2}
