version: v1
about: >-
  Upstream's flags for GCE. Discovered groups in two zones and a named one grow from zero by their templates, with a
  custom type, a GPU and local SSDs, and shrink again. A group that no flag names is left alone.
real: true
flags:
- --node-group-auto-discovery=mig:namePrefix=pool,min=0,max=5
- --regional
- --nodes=0:2:https://www.googleapis.com/compute/v1/projects/sandbox/zones/us-central1-a/instanceGroups/gpu
- --expander=price
- --scan-interval=1s
- --scale-down-unneeded-time=2s
- --scale-down-delay-after-add=0s
- --node-delete-delay-after-taint=1s
gce:
  templates:
  - {name: custom, machineType: n2-custom-6-24576, labels: {team: web}}
  - {name: scratch, machineType: c3-standard-8-lssd, localSSD: ephemeral, regional: true}
  - {name: gpu, machineType: n1-standard-4, gpus: 1, taints: ['nvidia.com/gpu=present:NoSchedule']}
  groups:
  - {name: pool-web, zone: b, template: custom, max: 5}
  - {name: pool-scratch, zone: c, template: scratch, max: 5}
  - {name: gpu, template: gpu, max: 2}
  - {name: unmanaged, template: custom, size: 0, max: 5}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 2
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          nodeSelector:
            team: web
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 5}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: build}
    spec:
      replicas: 1
      selector: {matchLabels: {app: build}}
      template:
        metadata: {labels: {app: build}}
        spec:
          nodeSelector:
            cloud.google.com/gke-ephemeral-storage-local-ssd: "true"
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, ephemeral-storage: 500Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: train}
    spec:
      replicas: 1
      selector: {matchLabels: {app: train}}
      template:
        metadata: {labels: {app: train}}
        spec:
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers:
          - {name: main, image: example, resources: {limits: {nvidia.com/gpu: 1}}}
  expect:
    nodes: {pool-web: 2, pool-scratch: 1, gpu: 1}
    launched: 4
    metrics:
    - 'cluster_autoscaler_gce_request_count{resource="instance_group_managers",verb="create_instances"} 3'
- scale: {web: 1, build: 0, train: 0}
  expect:
    nodes: {pool-web: 1}
    launched: 4
