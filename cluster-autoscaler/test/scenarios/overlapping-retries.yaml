version: v1
about: >-
  A group never delivers, and takes longer to fail than its backoff lasts. Two pods that fit nothing else keep one of its
  retries on the way at all times. A third pod does not wait for ever for the room that those would have left.
flags: [--max-node-provision-time=3m, --initial-node-group-backoff-duration=1m, --max-node-group-backoff-duration=1m]
cloudGroups:
- {name: broken, max: 5, capacity: {cpu: 4, memory: 16Gi}, recycleAfter: 50s}
- {name: small, max: 5, capacity: {cpu: 2, memory: 8Gi}}
steps:
- apply:
  - apiVersion: v1
    kind: Pod
    metadata: {name: first}
    spec: {containers: [{name: main, image: example, resources: {requests: {cpu: 3}}}]}
  expect: {nodes: {}, pending: 1, coming: 1, stays: 100s}
- apply:
  - apiVersion: v1
    kind: Pod
    metadata: {name: second}
    spec: {containers: [{name: main, image: example, resources: {requests: {cpu: 3}}}]}
  expect: {nodes: {}, pending: 2, coming: 2, stays: 10s}
- apply:
  - apiVersion: v1
    kind: Pod
    metadata: {name: third}
    spec: {containers: [{name: main, image: example, resources: {requests: {cpu: 500m}}}]}
  expect: {within: 8m, stays: 5s, nodes: {small: 1}, pending: 2, coming: 1}
