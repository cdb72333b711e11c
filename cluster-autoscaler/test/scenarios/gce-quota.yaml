version: v1
about: >-
  The quota has room for a small machine only. The larger ones are not tried one by one.
flags:
- --node-autoprovisioning-enabled
- --node-groups-config=groups.yaml
- --expander=least-nodes
files:
  groups.yaml: |
    version: v1
    autoProvisioning:
      baseTemplate: base
      zones: [us-central1-a]
      families: [c3, c3d]
      maxSize: 20
gce:
  quotas: {C3_CPUS: 22}
  templates:
  - {name: base, machineType: e2-standard-4}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 2
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          nodeSelector:
            cloud.google.com/machine-family: c3-lssd
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 20}}}
  expect:
    nodes: {auto/on-demand/c3-standard-22-lssd: 1}
    pending: 1
    created: {groups: 2, templates: 2}
    events: ['due to OutOfResource.QUOTA_EXCEEDED']
