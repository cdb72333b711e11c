# The test runs the binary itself, so a pod would only wait for a node.
replicaCount: 0
cloudProvider: mcm
mcm: {controlNamespace: shoot--demo}
autoscalingGroups: [{name: pool, minSize: 0, maxSize: 5}]
