version: v1
about: >-
  After the base template has changed, new nodes come from a new group, and the old one goes once it is empty.
flags:
- --node-autoprovisioning-enabled
- --node-groups-config=groups.yaml
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --node-delete-delay-after-taint=1s
files:
  groups.yaml: |
    version: v1
    autoProvisioning:
      baseTemplate: base
      zones: [us-central1-a]
      families: [c3, c3d]
      maxSize: 20
gce:
  templates:
  - {name: base, machineType: e2-standard-4}
  - {name: next, machineType: e2-standard-4, labels: {release: next}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: old}
    spec:
      replicas: 1
      selector: {matchLabels: {app: old}}
      template:
        metadata: {labels: {app: old}}
        spec:
          nodeSelector:
            node.kubernetes.io/instance-type: c3-standard-4
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3}}}
  expect:
    totalNodes: 1
- files:
    groups.yaml: |
      version: v1
      autoProvisioning:
        baseTemplate: next
        zones: [us-central1-a]
        families: [c3, c3d]
        maxSize: 20
        deleteAfter: 5s
  expect:
    totalNodes: 1
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: new}
    spec:
      replicas: 1
      selector: {matchLabels: {app: new}}
      template:
        metadata: {labels: {app: new}}
        spec:
          nodeSelector:
            node.kubernetes.io/instance-type: c3-standard-4
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3}}}
  expect:
    totalNodes: 2
    created: {groups: 2, templates: 2}
- scale: {old: 0}
  expect:
    totalNodes: 1
    created: {groups: 1, templates: 1}
