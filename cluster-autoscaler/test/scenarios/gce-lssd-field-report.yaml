version: v1
about: >-
  A pod selects c3 with local SSD, which no group has (https://github.com/kubernetes/autoscaler/issues/6455). The
  group is created, and deleted ten minutes after it is empty.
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
          - {name: main, image: example, resources: {requests: {cpu: 2, ephemeral-storage: 200Gi}}}
  expect:
    nodes: {auto/on-demand/c3-standard-4-lssd: 1}
    launched: 1
- scale: {job: 0}
  expect:
    totalNodes: 0
    created: {groups: 1, templates: 1}
    stays: 9m
- expect:
    within: 2m
    created: {groups: 0, templates: 0}
