version: v1
about: >-
  Upstream has raised a target by two for three pods, and stopped before the machines came. They are credited,
  and only the third is launched.
cloudGroups:
- {name: pool, max: 50, capacity: {cpu: 4, memory: 16Gi}, missing: 2, whenOut: silent}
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
    nodes: {pool: 1}
    coming: 2
    pending: 2
    launched: 1
- cloudGroups: [{name: pool, stock: 10}]
  expect:
    nodes: {pool: 3}
    launched: 3
