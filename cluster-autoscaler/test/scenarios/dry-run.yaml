version: v1
about: >-
  An operator wants to see what would be scaled before letting it act
  (https://github.com/kubernetes/autoscaler/issues/1377). A pod waits for one group, and a node of another is idle.
  Both decisions are reported with their reasons, and nothing changes.
flags: [--dry-run, --scan-interval=1s, --scale-down-unneeded-time=1s, --scale-down-delay-after-add=0s]
cloudGroups:
- {name: large, max: 5, capacity: {cpu: 16, memory: 64Gi}, machineType: m6i.4xlarge, price: 0.768}
- {name: small, max: 5, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, size: 1}
steps:
- apply:
  - apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
      - {name: main, image: example, env: [{name: KEY, value: hunter2}], resources: {requests: {cpu: 10}}}
  expect:
    nodes: {small: 1}
    pending: 1
    launched: 0
    metrics:
    - cluster_autoscaler_dry_run 1
    - 'cluster_autoscaler_planned_nodes_count{direction="up"} 1'
    - 'cluster_autoscaler_planned_nodes_count{direction="down"} 1'
    explain:
      /:
      - 'Hourly cost: $0.192 before, $0.768 after'
      - 1 large m6i.4xlarge on-demand - 0.768 1 pending pod
      - small-0 small m6i.xlarge on-demand - 0.192 it has no pod that needs a node
