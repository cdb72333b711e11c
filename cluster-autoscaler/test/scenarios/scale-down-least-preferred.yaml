version: v1
about: >-
  Either node could take the other's pod. The on-demand one goes.
flags:
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --scale-down-delay-after-failure=2s
- --unremovable-node-recheck-timeout=1s
- --node-delete-delay-after-taint=1s
cloudGroups:
- {name: a-spot, max: 50, capacity: {cpu: 4, memory: 16Gi}, spot: true, size: 1}
- {name: b-on-demand, max: 50, capacity: {cpu: 4, memory: 16Gi}, size: 1}
given:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 2
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
steps:
- expect:
    nodes: {a-spot: 1}
