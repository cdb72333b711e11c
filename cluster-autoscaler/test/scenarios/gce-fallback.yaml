version: v1
about: >-
  Two groups, known by their short names, form a node group. The first is out of stock, so its VMs are deleted and the
  second grows.
flags:
- --node-group-auto-discovery=mig:namePrefix=pool,min=0,max=5
- --node-groups-config=groups.yaml
files:
  groups.yaml: |
    version: v1
    nodeGroups:
    - {name: web, cloudGroups: [pool-spot, pool-standard]}
gce:
  stock: {spot/n2-standard-8: 1}
  templates:
  - {name: spot, machineType: n2-standard-8, spot: true}
  - {name: standard, machineType: n2-standard-4}
  groups:
  - {name: pool-spot, template: spot, max: 5}
  - {name: pool-standard, template: standard, max: 5}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 4
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3}}}
  expect:
    within: 15s
    nodes: {pool-spot: 1, pool-standard: 2}
- cloudGroups:
  - {name: pool-spot, stock: 9}
  expect:
    launched: 3
