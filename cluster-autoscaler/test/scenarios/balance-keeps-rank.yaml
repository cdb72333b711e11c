version: v1
about: >-
  Balancing moves no node to a group of lower priority, nor from spot to on-demand.
flags:
- --balance-similar-node-groups
- --expander=priority
cloudGroups:
- {name: spot-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: a, spot: true}
- {name: spot-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: b, spot: true}
- {name: spot-low, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: c, spot: true}
- {name: on-demand, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: c}
given:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data:
    priorities: |
      20: [spot-a, spot-b, on-demand]
      10: [spot-low]
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 6
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {spot-a: 3, spot-b: 3}
