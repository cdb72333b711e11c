version: v1
about: >-
  An operator asks why one node is not removed (https://github.com/kubernetes-sigs/karpenter/issues/711). Of its three
  pods two fit elsewhere, and one fails a node selector.
cloudGroups:
- {name: special, max: 5, capacity: {cpu: 4, memory: 16Gi}, labels: {disk: ssd}, size: 1}
- {name: plain, min: 1, max: 5, capacity: {cpu: 4, memory: 16Gi}, size: 1}
given:
- apiVersion: v1
  kind: Pod
  metadata: {name: db, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}
  spec:
    nodeName: special-0
    nodeSelector: {disk: ssd}
    containers:
    - {name: main, image: example, env: [{name: KEY, value: hunter2}], resources: {requests: {cpu: 500m}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: web, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}
  spec:
    nodeName: special-0
    containers:
    - {name: main, image: example, env: [{name: KEY, value: hunter2}], resources: {requests: {cpu: 200m}}}
- apiVersion: v1
  kind: Pod
  metadata: {name: cron, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}}
  spec:
    nodeName: special-0
    containers:
    - {name: main, image: example, env: [{name: KEY, value: hunter2}], resources: {requests: {cpu: 100m}}}
steps:
- expect:
    totalNodes: 2
    stays: 7m
    explain:
      nodes/special-0:
      - "Node special-0 stays: pod default/db fits no other node: node(s) didn't match Pod's node affinity/selector."
      - 'default/db nowhere: it fits no other node'
      - default/web plain-0
      - default/cron plain-0
      nodes/plain-0: ['stays: group plain is at its minimum of 1']
      nodes/other: ['the last loop saw no node "other"']
      pods/default/db: ['asks for no node: it is bound to node special-0']
