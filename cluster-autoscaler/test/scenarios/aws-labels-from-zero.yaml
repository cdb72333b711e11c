# Retold from https://github.com/kubernetes/autoscaler/issues/4893
version: v1
about: >-
  Empty groups get their labels from a tag or from EKS. Where only the kubelet knows a label, the event names
  it, the group and the tag.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
aws:
  groups:
  - name: tagged
    max: 50
    types: [m5.large]
    labels: {pool: tagged}
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
      k8s.io/cluster-autoscaler/node-template/label/pool: tagged
  - name: managed
    max: 50
    types: [m5.large]
    managed: true
    labels: {pool: managed}
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: secret
    max: 50
    types: [m5.large]
    labels: {pool: secret}
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: tagged}
    spec:
      replicas: 1
      selector: {matchLabels: {app: tagged}}
      template:
        metadata: {labels: {app: tagged}}
        spec:
          nodeSelector: {pool: tagged}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: managed}
    spec:
      replicas: 1
      selector: {matchLabels: {app: managed}}
      template:
        metadata: {labels: {app: managed}}
        spec:
          nodeSelector: {pool: managed}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: secret}
    spec:
      replicas: 1
      selector: {matchLabels: {app: secret}}
      template:
        metadata: {labels: {app: secret}}
        spec:
          nodeSelector: {pool: secret}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
  expect:
    nodes: {tagged: 1, managed: 1}
    pending: 1
    events:
    - 'no label pool is known; on group secret, the tag k8s.io/cluster-autoscaler/node-template/label/pool would supply it'
