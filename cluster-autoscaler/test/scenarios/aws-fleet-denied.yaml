version: v1
about: >-
  IAM denies CreateFleet. That costs one warning, and the group is planned on its smallest type.
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
aws:
  denied: [CreateFleet]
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
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    totalNodes: 2
    launched: 2
    events:
    - 'ProviderWarning: IAM denies ec2:CreateFleet'
    noEvents:
    - 'Failed'
