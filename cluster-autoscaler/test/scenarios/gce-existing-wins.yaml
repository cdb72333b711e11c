version: v1
about: >-
  The operator has a group of the very type, with a dearer boot disk. It wins the tie, and a group is created only
  once it is full.
flags:
- --node-autoprovisioning-enabled
- --node-groups-config=groups.yaml
- --nodes=0:1:https://www.googleapis.com/compute/v1/projects/sandbox/zones/us-central1-a/instanceGroups/own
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
  - {name: own, machineType: c3-standard-4-lssd, localSSD: ephemeral, diskGB: 500}
  groups:
  - {name: own, template: own, max: 1}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 1
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          nodeSelector:
            cloud.google.com/machine-family: c3
            cloud.google.com/gke-ephemeral-storage-local-ssd: "true"
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3}}}
  expect:
    nodes: {own: 1}
    created: {groups: 0, templates: 0}
- scale: {job: 2}
  expect:
    nodes: {own: 1, auto/on-demand/c3-standard-4-lssd: 1}
