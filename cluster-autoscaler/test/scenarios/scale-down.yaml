version: v1
about: >-
  Six nodes are a quarter full. They are drained one by one, within a disruption budget, until two are left. The
  pod that must not be evicted keeps its node.
real: true
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --scale-down-delay-after-failure=2s
- --unremovable-node-recheck-timeout=1s
- --node-delete-delay-after-taint=1s
- --scale-down-utilization-threshold=0.8
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, size: 6}
given:
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent}
  spec:
    selector: {matchLabels: {app: agent}}
    template:
      metadata: {labels: {app: agent}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 50m, memory: 64Mi}}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 12
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 500m, memory: 1Gi}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: web}
  spec: {maxUnavailable: 2, selector: {matchLabels: {app: web}}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: pinned}
  spec:
    replicas: 1
    selector: {matchLabels: {app: pinned}}
    template:
      metadata: {labels: {app: pinned}, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 100m, memory: 1Gi}}}
steps:
- expect:
    nodes: {pool: 2}
    launched: 0
    events:
    - 'ScaleDown: Scale-down: removing node pool-'
    - 'removed with drain'
    - 'ScaleDown: deleting pod for node scale down'
    metrics:
    - 'cluster_autoscaler_scaled_down_nodes_total{dra_drivers="",gpu_name="",gpu_resource_name="",reason="underutilized"} 4'
- say: the web pods are scaled to zero
  scale: {web: 0}
  expect:
    nodes: {pool: 1}
    events:
    - 'ScaleDownEmpty: Scale-down: empty node'
    - 'has safe-to-evict "false"'
