# The test runs the binary itself, so a pod would only wait for a node.
replicaCount: 0
cloudProvider: kwok
extraArgs: {expander: "prefer-spot,least-nodes"}
