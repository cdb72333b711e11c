version: v1
about: >-
  IAM denies AttachInstances. The instance serves its pod outside the group, and is removed like any other.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --node-delete-delay-after-taint=1s
aws:
  denied: [AttachInstances]
  groups:
  - name: spot
    max: 50
    types: [m6i.2xlarge, m6i.xlarge]
    spot: true
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
      k8s.io/cluster-autoscaler/machine-type-fallback: ordered
steps:
- apply:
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
  expect:
    nodes: {spot/m6i.2xlarge: 1}
    loose: 1
    events:
    - 'IAM denies autoscaling:AttachInstances'
- scale: {web: 0}
  expect:
    nodes: {}
    launched: 1
