version: v1
about: >-
  Four pods would fill one spot c3-standard-88-lssd, which no zone has, and nor has any the larger type. They get two
  spot 44s, in the zone that has them. Failed VMs are deleted first, so none arrives when stock returns.
real: true
flags:
- --node-autoprovisioning-enabled
- --node-groups-config=groups.yaml
- --expander=least-nodes
files:
  groups.yaml: |
    version: v1
    autoProvisioning:
      baseTemplate: base
      zones: [us-central1-a, us-central1-b]
      families: [c3, c3d]
      maxSize: 20
gce:
  stock: {spot/c3-standard-88-lssd: 0, spot/c3-standard-176-lssd: 0, spot/c3-standard-44-lssd/a: 0}
  templates:
  - {name: base, machineType: e2-standard-4}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 4
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          nodeSelector:
            cloud.google.com/machine-family: c3-lssd
            cloud.google.com/gke-spot: "true"
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 20, ephemeral-storage: 500Gi}}}
  expect:
    nodes: {auto/spot/c3-standard-44-lssd: 2}
    launched: 2
    events:
    - 'due to OutOfResource.RESOURCE_POOL_EXHAUSTED'
    - '(spot c3-standard-44-lssd in us-central1-b) for 2 nodes: RESOURCE_POOL_EXHAUSTED'
- say: the large type is back in stock
  cloudGroups:
  - {name: auto/spot/c3-standard-88-lssd, stock: 10}
  expect:
    nodes: {auto/spot/c3-standard-44-lssd: 2}
    launched: 2
