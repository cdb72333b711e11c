apiVersion: v1alpha1
readNodesFrom: configmap
configmap: {name: kwok-provider-templates}
nodegroups: {fromNodeLabelKey: kwok-nodegroup}
