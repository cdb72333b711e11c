version: v1
about: >-
  Each way to ask gets a node that the pod really binds to, and a pod that does not ask gets none.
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
    metadata: {name: plain}
    spec:
      replicas: 1
      selector: {matchLabels: {app: plain}}
      template:
        metadata: {labels: {app: plain}}
        spec:
          nodeSelector:
            cloud.google.com/machine-family: c3
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3}}}
  expect:
    nodes: {auto/on-demand/c3-highcpu-4: 1}
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: exact}
    spec:
      replicas: 1
      selector: {matchLabels: {app: exact}}
      template:
        metadata: {labels: {app: exact}}
        spec:
          nodeSelector:
            node.kubernetes.io/instance-type: c3-standard-4-lssd
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: as-family}
    spec:
      replicas: 1
      selector: {matchLabels: {app: as-family}}
      template:
        metadata: {labels: {app: as-family}}
        spec:
          nodeSelector:
            cloud.google.com/machine-family: c3-standard-4-lssd
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: by-affinity}
    spec:
      replicas: 1
      selector: {matchLabels: {app: by-affinity}}
      template:
        metadata: {labels: {app: by-affinity}}
        spec:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms:
                - matchExpressions:
                  - {key: cloud.google.com/machine-family, operator: In, values: [c3d-lssd]}
                  - {key: cloud.google.com/gke-spot, operator: Exists}
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 7}}}
  expect:
    nodes: {auto/on-demand/c3-highcpu-4: 1, auto/on-demand/c3-standard-4-lssd: 2, auto/spot/c3d-standard-8-lssd: 1}
    launched: 4
    created: {groups: 3, templates: 3}
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: unasked}
    spec:
      replicas: 1
      selector: {matchLabels: {app: unasked}}
      template:
        metadata: {labels: {app: unasked}}
        spec:
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 3}}}
  expect:
    pending: 1
    launched: 4
    events: ['3 auto-provisioned only for pods that select it']
