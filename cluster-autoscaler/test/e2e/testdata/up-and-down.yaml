version: v1
about: A group grows from zero and shrinks again. The test chooses the provider, and the chart gives its flags.
flags: [--scan-interval=1s, --scale-down-unneeded-time=1s, --scale-down-delay-after-add=0s, --node-delete-delay-after-taint=0s]
cloudGroups:
- {name: pool, max: 5, capacity: {cpu: 48, memory: 192Gi}, boot: 100ms}
steps:
- apply:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: job}
    spec:
      replicas: 1
      selector: {matchLabels: {app: job}}
      template:
        metadata: {labels: {app: job}}
        spec:
          tolerations: [{key: kwok-provider, operator: Exists}]
          containers: [{name: main, image: example, resources: {requests: {cpu: 40}}}]
  expect: {totalNodes: 1, stays: 0s}
- scale: {job: 0}
  expect: {totalNodes: 0, launched: 1, stays: 0s}
