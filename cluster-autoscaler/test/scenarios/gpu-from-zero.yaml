# Retold from https://github.com/kubernetes/autoscaler/issues/1949
version: v1
about: >-
  A new node is Ready 90 s before it reports its GPU, and has no accelerator label. It counts as starting, so
  the pod gets exactly one node.
cloudGroups:
- {name: gpu, max: 50, capacity: {cpu: 8, memory: 32Gi, nvidia.com/gpu: 1}, gpuDelay: 90s}
- {name: gpu-other, max: 50, capacity: {cpu: 16, memory: 64Gi, nvidia.com/gpu: 1}}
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
          - {name: main, image: example, resources: {limits: {nvidia.com/gpu: 1}}}
  expect:
    within: 2m
    nodes: {gpu: 1}
    launched: 1
