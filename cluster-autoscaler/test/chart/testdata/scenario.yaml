version: v1
about: With the chart's flags and rights, a group grows from zero, and shrinks by an eviction.
aws:
  groups:
  - name: workers
    max: 5
    types: [m6i.xlarge]
    tags: {k8s.io/cluster-autoscaler/enabled: "true", k8s.io/cluster-autoscaler/shop: owned}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: large}
    spec:
      replicas: 2
      selector: {matchLabels: {app: large}}
      template:
        metadata: {labels: {app: large}}
        spec: {containers: [{name: main, image: example, resources: {requests: {cpu: 3}}}]}
  expect: {nodes: {workers: 2}, stays: 0s, events: [TriggeredScaleUp]}
- say: each node has room for one small pod
  apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: small}
    spec:
      replicas: 2
      selector: {matchLabels: {app: small}}
      template:
        metadata: {labels: {app: small}}
        spec: {containers: [{name: main, image: example, resources: {requests: {cpu: 600m}}}]}
  expect: {nodes: {workers: 2}, stays: 0s}
- scale: {large: 0}
  expect: {nodes: {workers: 1}, launched: 2, stays: 1s}
