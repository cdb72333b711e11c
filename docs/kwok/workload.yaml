apiVersion: apps/v1
kind: Deployment
metadata:
  name: job
spec:
  replicas: 6
  selector:
    matchLabels: {app: job}
  template:
    metadata:
      labels: {app: job}
    spec:
      # Only fake Nodes have this label.
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - {key: kwok-nodegroup, operator: Exists}
      tolerations:
      - {key: kwok-provider, operator: Exists, effect: NoSchedule}
      containers:
      - name: main
        image: never-pulled
        resources:
          requests: {cpu: 3500m, memory: 8Gi}
