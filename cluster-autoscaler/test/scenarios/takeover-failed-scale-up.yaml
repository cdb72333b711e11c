version: v1
about: >-
  Upstream has stopped with a scale-up that the cloud could not fill. Its failed instances are cleared away, and
  the pods get nodes from the other group.
cloudGroups:
- {name: dry, max: 50, capacity: {cpu: 4, memory: 16Gi}, missing: 3, stock: 0}
- {name: other, max: 50, capacity: {cpu: 4, memory: 16Gi}}
given:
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
        - {name: main, image: example, resources: {requests: {cpu: 3, memory: 12Gi}}}
steps:
- expect:
    nodes: {other: 3}
    launched: 3
