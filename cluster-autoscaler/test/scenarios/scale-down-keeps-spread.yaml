version: v1
about: >-
  Each zone's only node is nearly idle. Its pod could not be scheduled anywhere else while the node drains, so
  it stays.
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --scale-down-delay-after-failure=2s
- --unremovable-node-recheck-timeout=1s
- --node-delete-delay-after-taint=1s
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: a, size: 1}
- {name: zone-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: b, size: 1}
- {name: zone-c, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: c, size: 1}
given:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 3
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        topologySpreadConstraints:
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 100m, memory: 1Gi}}}
steps:
- expect:
    stays: 5m
    totalNodes: 3
    launched: 0
    events:
    - 'fits no other node: node(s) didn''t match pod topology spread constraints'
