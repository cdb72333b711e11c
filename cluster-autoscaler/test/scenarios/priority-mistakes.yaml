# Retold from https://github.com/kubernetes/autoscaler/issues/4913
version: v1
about: >-
  The priority ConfigMap has quoted numbers, then breaks, then changes. The last good version always decides.
real: true
flags:
- --expander=priority
cloudGroups:
- {name: snug, max: 50, capacity: {cpu: 4, memory: 16Gi}}
- {name: roomy, max: 50, capacity: {cpu: 5, memory: 32Gi}}
given:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
  data:
    priorities: |
      "10":
      - snug
      "30":
      - roomy
      - ^gpu-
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
          - {name: main, image: example, resources: {requests: {cpu: 3, memory: 1Gi}}}
  expect:
    nodes: {roomy: 1}
    events:
    - 'PriorityConfigMapUnusedPattern: The pattern "^gpu-" matches no node group'
- apply:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
    data:
      priorities: |
        50: ["*snug*"]
  expect:
    nodes: {roomy: 1}
    events:
    - 'PriorityConfigMapInvalid: The last good version stays in use: priorities.50[0]: error parsing regexp'
- scale: {web: 2}
  expect:
    nodes: {roomy: 2}
- scale: {web: 3}
  apply:
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}
    data:
      priorities: |
        50: [snug]
        10: [roomy]
  expect:
    nodes: {roomy: 2, snug: 1}
