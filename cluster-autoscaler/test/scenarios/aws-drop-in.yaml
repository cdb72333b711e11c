version: v1
about: >-
  With only upstream's IAM actions, a managed node group and a group with a launch configuration grow from zero
  and shrink again. Another cluster's group is left alone.
real: true
flags:
- --node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/enabled
- --nodes=0:5:legacy
- --aws-use-static-instance-list
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --node-delete-delay-after-taint=1s
aws:
  upstreamPolicy: true
  groups:
  - name: workers
    max: 50
    types: [m6i.xlarge]
    managed: true
    labels: {team: web}
    taints: ["team=web:NoSchedule"]
    tags:
      k8s.io/cluster-autoscaler/enabled: "true"
  - name: legacy
    max: 50
    types: [m5.large]
    launchConfiguration: true
    labels: {team: batch}
    tags:
      k8s.io/cluster-autoscaler/node-template/label/team: batch
  - name: theirs
    max: 50
    types: [t3.small]
    size: 1
    taints: ["theirs:NoSchedule"]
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
          nodeSelector: {team: web}
          tolerations: [{key: team, operator: Exists}]
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: batch}
    spec:
      replicas: 1
      selector: {matchLabels: {app: batch}}
      template:
        metadata: {labels: {app: batch}}
        spec:
          nodeSelector: {team: batch}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1500m, memory: 1Gi}}}
  expect:
    nodes: {workers: 2, legacy: 1, theirs: 1}
    launched: 3
    events:
    - 'ProviderWarning: IAM denies pricing:GetProducts'
- say: the pods are scaled to zero
  scale: {web: 0, batch: 0}
  expect:
    nodes: {theirs: 1}
    launched: 3
