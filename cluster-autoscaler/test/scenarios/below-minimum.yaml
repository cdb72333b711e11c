# Retold from https://github.com/kubernetes/autoscaler/issues/9043
version: v1
about: >-
  A GPU group with a minimum of 30 has a target of 35 and one machine. The failed instances that the minimum
  keeps must not count as coming, so another group grows.
cloudGroups:
- {name: gpu, max: 409, capacity: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}, min: 30, size: 1, missing: 34, stock: 0}
- {name: gpu-other, max: 50, capacity: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 1}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: train}
    spec:
      replicas: 4
      selector: {matchLabels: {app: train}}
      template:
        metadata: {labels: {app: train}}
        spec:
          containers:
          - {name: main, image: example, resources: {limits: {nvidia.com/gpu: 1}}}
  expect:
    nodes: {gpu: 1, gpu-other: 3}
    coming: 29
    launched: 3
    stays: 20m
    events:
    - 'ScaleUpFailed: Failed adding 34 nodes to group gpu due to OutOfResource.OUT_OF_STOCK'
