version: v1
about: >-
  The autoscaler is killed while a replacement boots. The next process finds the pairing on the node, and
  finishes it.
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
cloudGroups:
- {name: spot, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, spot: true, price: 0.07, stock: 50, boot: 40s}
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
- killWhen: launching
  expect:
    within: 2m
    nodes: {spot: 2}
    launched: 2
