version: v1
about: >-
  32 pods of 1 CPU and groups of 4, 8 and 16 CPUs. The fewest nodes are two of 16 CPUs.
real: true
flags:
- --expander=least-nodes
cloudGroups:
- {name: small, max: 50, capacity: {cpu: 4, memory: 16Gi}, machineType: m6i.xlarge, price: 0.192}
- {name: medium, max: 50, capacity: {cpu: 8, memory: 32Gi}, machineType: m6i.2xlarge, price: 0.384}
- {name: large, max: 50, capacity: {cpu: 16, memory: 64Gi}, machineType: m6i.4xlarge, price: 0.768}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 32
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 1, memory: 2Gi}}}
  expect:
    nodes: {large: 2}
    launched: 2
    events:
    - 'TriggeredScaleUp: pod triggered scale-up: [{large 0->2 (max: 50)}]'
    - 'ScaledUpGroup: Scale-up: group large size set to 2 instead of 0 (max: 50)'
    metrics:
    - 'cluster_autoscaler_scaled_up_nodes_total{dra_drivers="",gpu_name="",gpu_resource_name=""} 2'
    status:
    - 'autoscalerStatus: Running'
    - 'cloudProviderTarget: 2'
