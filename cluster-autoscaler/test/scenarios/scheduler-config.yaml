version: v1
about: >-
  A resource that the scheduler configuration ignores does not keep a pod from a node.
flags:
- --scheduler-config-file=scheduler.yaml
files:
  scheduler.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    profiles:
    - pluginConfig:
      - name: NodeResourcesFit
        args: {ignoredResources: [example.com/licence]}
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}}
steps:
- say: this cluster's scheduler has no such setting, so the pod stays pending beside its node
  apply:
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
          - {name: main, image: example, resources: {limits: {example.com/licence: 1}}}
  expect:
    nodes: {pool: 1}
    pending: 1
    launched: 1
