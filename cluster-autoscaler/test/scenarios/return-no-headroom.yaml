version: v1
about: >-
  Launching first would cross the group's maximum, so the node stays and an event says why.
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
- --node-groups-config=groups.yaml
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - name: jobs
      cloudGroups: [spot, on-demand]
      returnToPreferred: true
      maxSize: 2
cloudGroups:
- {name: spot, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, spot: true, price: 0.07, stock: 50}
- {name: on-demand, max: 50, capacity: {cpu: 8, memory: 32Gi}, machineType: m6i.2xlarge, price: 0.384, size: 1}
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
        - {name: main, image: example, resources: {requests: {cpu: 1900m, memory: 1Gi}}}
steps:
- expect:
    nodes: {on-demand: 1}
    launched: 0
    events:
    - 'ReplacementBlocked: Nodes of on-demand (on-demand m6i.2xlarge) stay, since there is no headroom to replace them with spot (spot m6i.xlarge): max node group size reached'
