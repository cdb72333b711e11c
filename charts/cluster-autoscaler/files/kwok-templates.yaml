# The large spot type is out of stock. With --expander=prefer-spot,least-nodes, pods that the
# small spot type can hold go there, and only larger ones get on-demand nodes.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata:
    name: spot-large
    labels:
      kwok-nodegroup: spot-large
      karpenter.sh/capacity-type: spot
      node.kubernetes.io/instance-type: m6i.24xlarge
      kubernetes.io/arch: amd64
      kubernetes.io/os: linux
    annotations:
      cluster-autoscaler.kwok.nodegroup/max-count: "40"
      ladder.local/price: "1.70"
      ladder.local/stock: "0"
  status:
    capacity: {cpu: "96", memory: 384Gi, pods: "110"}
    allocatable: {cpu: 95750m, memory: 376Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: spot-small
    labels:
      kwok-nodegroup: spot-small
      karpenter.sh/capacity-type: spot
      node.kubernetes.io/instance-type: m6i.12xlarge
      kubernetes.io/arch: amd64
      kubernetes.io/os: linux
    annotations:
      cluster-autoscaler.kwok.nodegroup/max-count: "40"
      ladder.local/price: "0.85"
  status:
    capacity: {cpu: "48", memory: 192Gi, pods: "110"}
    allocatable: {cpu: 47750m, memory: 188Gi, pods: "110"}
- apiVersion: v1
  kind: Node
  metadata:
    name: on-demand-large
    labels:
      kwok-nodegroup: on-demand-large
      karpenter.sh/capacity-type: on-demand
      node.kubernetes.io/instance-type: m6i.24xlarge
      kubernetes.io/arch: amd64
      kubernetes.io/os: linux
    annotations:
      cluster-autoscaler.kwok.nodegroup/max-count: "40"
      ladder.local/price: "4.608"
  status:
    capacity: {cpu: "96", memory: 384Gi, pods: "110"}
    allocatable: {cpu: 95750m, memory: 376Gi, pods: "110"}
