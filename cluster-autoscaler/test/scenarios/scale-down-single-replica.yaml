# Retold from https://github.com/kubernetes/autoscaler/issues/1298
version: v1
about: >-
  A service with one replica has a budget of minAvailable 1. Its node stays, and the event says that the budget
  can never allow an eviction.
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192, size: 2}
given:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: a}
  spec:
    replicas: 1
    selector: {matchLabels: {app: a}}
    template:
      metadata: {labels: {app: a}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 800m, memory: 1Gi}}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: b}
  spec:
    replicas: 1
    selector: {matchLabels: {app: b}}
    template:
      metadata: {labels: {app: b}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 800m, memory: 1Gi}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: a}
  spec: {minAvailable: 1, selector: {matchLabels: {app: a}}}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: b}
  spec: {minAvailable: 1, selector: {matchLabels: {app: b}}}
steps:
- expect:
    stays: 30m
    nodes: {pool: 2}
    events:
    - 'is under PodDisruptionBudget a, which can never allow an eviction: it wants 1 of 1 pods up'
    noEvents:
    - 'ScaleDown: '
