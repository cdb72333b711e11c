version: v1
about: >-
  The count of groups and the total of nodes hold. An empty group makes way for one that pods need.
flags:
- --node-autoprovisioning-enabled
- --node-groups-config=groups.yaml
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --node-delete-delay-after-taint=1s
- --max-autoprovisioned-node-group-count=1
files:
  groups.yaml: |
    version: v1
    autoProvisioning:
      baseTemplate: base
      zones: [us-central1-a]
      families: [c3, c3d]
      maxSize: 2
gce:
  templates:
  - {name: base, machineType: e2-standard-4}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: first}
    spec:
      replicas: 1
      selector: {matchLabels: {app: first}}
      template:
        metadata: {labels: {app: first}}
        spec:
          nodeSelector:
            node.kubernetes.io/instance-type: c3-standard-4
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3}}}
  expect:
    totalNodes: 1
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: second}
    spec:
      replicas: 3
      selector: {matchLabels: {app: second}}
      template:
        metadata: {labels: {app: second}}
        spec:
          nodeSelector:
            node.kubernetes.io/instance-type: c3-standard-8
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 7}}}
  expect:
    pending: 3
    created: {groups: 1, templates: 1}
    events: ['max auto-provisioned node group count reached']
- scale: {first: 0}
  expect:
    nodes: {auto/on-demand/c3-standard-8: 2}
    pending: 1
    created: {groups: 1, templates: 1}
    stays: 6m
- expect:
    pending: 1
    events: ['max auto-provisioned nodes reached']
