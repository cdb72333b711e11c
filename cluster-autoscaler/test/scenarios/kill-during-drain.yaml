# Retold from https://github.com/kubernetes/autoscaler/issues/5048
version: v1
about: >-
  The autoscaler is killed after it has tainted and cordoned a node. The next process hands the node back, and
  then removes it properly.
real: true
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --scale-down-delay-after-failure=2s
- --unremovable-node-recheck-timeout=1s
- --node-delete-delay-after-taint=3s
- --leader-elect=false
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, size: 2}
given:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 4
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 500m, memory: 1Gi}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {minAvailable: 3, selector: {matchLabels: {app: web}}}
steps:
- killWhen: draining
  expect:
    nodes: {pool: 1}
    launched: 0
    events:
    - 'ClusterAutoscalerCleanup: removed ToBeDeletedByClusterAutoscaler taint from node pool-'
