version: v1
about: >-
  Two small pods have volumes in zone b, where there is no node. A node attaches one volume, as the node in zone
  a shows, so they get two.
real: true
cloudGroups:
- {name: zone-a, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: a, size: 1, attachLimits: {disk.example: 1}}
- {name: zone-b, max: 50, capacity: {cpu: 4, memory: 16Gi}, zone: b, attachLimits: {disk.example: 1}}
given:
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: disk-0}
  spec:
    capacity: {storage: 1Gi}
    accessModes: [ReadWriteOnce]
    csi: {driver: disk.example, volumeHandle: disk-0}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}]}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-0}
  spec: {volumeName: disk-0, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: disk-1}
  spec:
    capacity: {storage: 1Gi}
    accessModes: [ReadWriteOnce]
    csi: {driver: disk.example, volumeHandle: disk-1}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]}]}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data-1}
  spec: {volumeName: disk-1, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: db-0}
    spec:
      replicas: 1
      selector: {matchLabels: {app: db-0}}
      template:
        metadata: {labels: {app: db-0}}
        spec:
          volumes: [{name: data, persistentVolumeClaim: {claimName: data-0}}]
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 100m, memory: 1Gi}}}
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: db-1}
    spec:
      replicas: 1
      selector: {matchLabels: {app: db-1}}
      template:
        metadata: {labels: {app: db-1}}
        spec:
          volumes: [{name: data, persistentVolumeClaim: {claimName: data-1}}]
          containers:
          - {name: main, image: example, resources: {requests: {cpu: 100m, memory: 1Gi}}}
  expect:
    nodes: {zone-a: 1, zone-b: 2}
    launched: 2
    events:
    - 'size set to 2 instead of 0'
