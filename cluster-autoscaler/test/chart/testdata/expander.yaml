# The test runs the binary itself, so a pod would only wait for a node.
replicaCount: 0
expanderServer: {enabled: true, tlsSecret: expander-tls}
nodeGroupsConfig:
  version: v1
  nodeGroups:
  - {name: batch, selector: {team: batch}, machineTypes: [m.16, m.8, m.4]}
