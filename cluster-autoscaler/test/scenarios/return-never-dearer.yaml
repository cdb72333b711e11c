version: v1
about: >-
  A full spot 12xlarge does not become a half-empty 24xlarge, which would cost more.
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
      cloudGroups: [large, small]
      returnToPreferred: true
cloudGroups:
- {name: large, max: 50, capacity: {cpu: 96, memory: 384Gi}, spot: true, price: 1.70}
- {name: small, max: 50, capacity: {cpu: 48, memory: 192Gi}, spot: true, size: 1, price: 0.85}
given:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: job}
  spec:
    replicas: 1
    selector: {matchLabels: {app: job}}
    template:
      metadata: {labels: {app: job}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 45, memory: 1Gi}}}
steps:
- expect:
    stays: 5m
    nodes: {small: 1}
    launched: 0
