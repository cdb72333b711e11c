# Retold from https://github.com/kubernetes/autoscaler/issues/2057
version: v1
about: >-
  A group may launch m5.xlarge or m5.2xlarge, and its live node is the larger. It is not grown for a pod that
  only the larger holds, and the event says how to opt in.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
aws:
  groups:
  - name: mixed
    max: 50
    types: [m5.xlarge, m5.2xlarge]
    size: 1
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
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
- wait: 2m
  scale: {web: 2}
  expect:
    nodes: {mixed/m5.2xlarge: 1}
    pending: 1
    launched: 0
    events:
    - 'has several machine types, and the pod fits only some (tag group mixed with k8s.io/cluster-autoscaler/machine-type-fallback=ordered'
