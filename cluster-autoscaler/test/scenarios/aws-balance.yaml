version: v1
about: >-
  Three zonal spot groups each mix m5d.xlarge and t3.xlarge. They share the nodes from zero, and again once they
  have live nodes of either type.
real: true
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --balance-similar-node-groups
aws:
  groups:
  - name: zone-a
    max: 50
    types: [m5d.xlarge, t3.xlarge]
    spot: true
    managed: true
    zones: [a]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: zone-b
    max: 50
    types: [m5d.xlarge, t3.xlarge]
    spot: true
    managed: true
    zones: [b]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: zone-c
    max: 50
    types: [m5d.xlarge, t3.xlarge]
    spot: true
    managed: true
    zones: [c]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 8Gi}}}
  expect:
    nodes: {zone-a/t3.xlarge: 1, zone-b/t3.xlarge: 1, zone-c/t3.xlarge: 1}
- scale: {web: 9}
  expect:
    nodes: {zone-a/t3.xlarge: 2, zone-a/m5d.xlarge: 1, zone-b/t3.xlarge: 2, zone-b/m5d.xlarge: 1, zone-c/t3.xlarge: 2, zone-c/m5d.xlarge: 1}
    launched: 9
