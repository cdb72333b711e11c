version: v1
about: >-
  A group asks for its types by attributes. It is planned on the least of those that match.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
aws:
  groups:
  - name: attributes
    max: 50
    types: [m7g.large, m7g.xlarge]
    requirements: true
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          nodeSelector: {kubernetes.io/arch: arm64}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1500m, memory: 1Gi}}}
  expect:
    totalNodes: 2
    launched: 2
