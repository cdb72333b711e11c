# Retold from https://github.com/kubernetes/autoscaler/issues/3693
version: v1
about: >-
  Three zones have three nodes each, and any three nodes could go. One goes from each zone.
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, zone: a, size: 3}
- {name: zone-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, zone: b, size: 3}
- {name: zone-c, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, zone: c, size: 3}
given:
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: web}
  spec:
    replicas: 6
    selector: {matchLabels: {app: web}}
    template:
      metadata: {labels: {app: web}}
      spec:
        affinity:
          podAntiAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: filler}
  spec:
    replicas: 3
    selector: {matchLabels: {app: filler}}
    template:
      metadata: {labels: {app: filler}}
      spec:
        containers:
        - {name: main, image: example, resources: {requests: {cpu: 1, memory: 1Gi}}}
steps:
- expect:
    within: 15m
    stays: 30m
    nodes: {zone-a: 2, zone-b: 2, zone-c: 2}
    launched: 0
