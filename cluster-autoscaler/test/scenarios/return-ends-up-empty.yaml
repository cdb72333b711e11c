version: v1
about: >-
  The new node turns out smaller than predicted, so the pod cannot move. Nothing is evicted, the empty node
  goes, and no other is launched.
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --scale-down-delay-after-failure=2s
- --unremovable-node-recheck-timeout=1s
- --node-delete-delay-after-taint=1s
- --replacement-min-node-age=1s
- --return-to-spot
cloudGroups:
- {name: spot, max: 50, capacity: {cpu: 4, memory: 16Gi}, spot: true, price: 0.1, predicted: {cpu: 8, memory: 32Gi}}
- {name: on-demand, max: 50, capacity: {cpu: 8, memory: 32Gi}, price: 0.384, size: 1}
given:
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
        - {name: main, image: example, resources: {requests: {cpu: 6, memory: 1Gi}}}
steps:
- expect:
    stays: 25m
    nodes: {on-demand: 1}
    launched: 1
    events:
    - 'ReplacementAbandoned: Node on-demand-0 stays: pod default/web'
    noEvents:
    - 'deleting pod'
