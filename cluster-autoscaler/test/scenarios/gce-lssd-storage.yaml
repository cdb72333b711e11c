version: v1
about: >-
  A pod wants 2 CPUs and 500 GiB. One local SSD is too little, so it gets the type with two.
real: true
flags:
- --node-autoprovisioning-enabled
- --node-groups-config=groups.yaml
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
            cloud.google.com/machine-family: c3-lssd
            cloud.google.com/gke-spot: "true"
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 2, ephemeral-storage: 500Gi}}}
  expect:
    nodes: {auto/spot/c3-standard-8-lssd: 1}
    launched: 1
    created: {groups: 1, templates: 1}
