# Retold from https://github.com/kubernetes/autoscaler/issues/4314
version: v1
about: >-
  A shortage puts the pods on demand. While spot stays out of stock, the probes evict nothing. Once it is back,
  each on-demand node becomes two spot nodes, within the disruption budget.
real: true
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --scale-down-delay-after-failure=2s
- --unremovable-node-recheck-timeout=1s
- --node-delete-delay-after-taint=1s
- --replacement-min-node-age=1s
- --initial-node-group-backoff-duration=4s
- --max-node-group-backoff-duration=4s
- --return-to-spot
- --expander=priority
cloudGroups:
- {name: spot, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, spot: true, price: 0.07, stock: 0}
- {name: on-demand, max: 50, capacity: {cpu: 8, memory: 32Gi}, machineType: m6i.2xlarge, price: 0.384}
given:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data:
    priorities: |
      20: [spot]
      10: [on-demand]
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 8
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1900m, memory: 1Gi}}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
  expect:
    stays: 10s
    nodes: {on-demand: 2}
    probing: true
    events:
    - 'did not deliver 2 nodes, and nothing was evicted'
    noEvents:
    - 'deleting pod'
- say: spot is back in stock
  cloudGroups: [{name: spot, stock: 50}]
  expect:
    within: 2m
    nodes: {spot: 4}
    launched: 6
    events:
    - 'ReplacementFinished: Node on-demand-0 was replaced with 2 of spot'
