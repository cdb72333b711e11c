# Retold from https://github.com/kubernetes/autoscaler/issues/1676
version: v1
about: >-
  One of four m5.large groups has a node, which shows less memory than the templates. That does not make it the
  better fit, and an empty zone grows.
flags:
- --balance-similar-node-groups
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 2, memory: 7800Mi}, machineType: m5.large, zone: a, predicted: {cpu: 2, memory: 8Gi}, size: 1}
- {name: zone-b, max: 50, capacity: {cpu: 2, memory: 7800Mi}, machineType: m5.large, zone: b, predicted: {cpu: 2, memory: 8Gi}}
- {name: zone-c, max: 50, capacity: {cpu: 2, memory: 7800Mi}, machineType: m5.large, zone: c, predicted: {cpu: 2, memory: 8Gi}}
- {name: zone-d, max: 50, capacity: {cpu: 2, memory: 7800Mi}, machineType: m5.large, zone: d, predicted: {cpu: 2, memory: 8Gi}}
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
  scale: {web: 2}
  expect:
    nodes: {zone-a: 1, zone-b: 1}
