apiVersion: apps/v1
kind: Deployment
metadata:
  name: job
spec:
  replicas: 20
  selector:
    matchLabels: {app: job}
  template:
    metadata:
      labels: {app: job}
    spec:
      containers:
      - name: main
        image: example
        resources:
          requests: {cpu: 45500m, memory: 87Gi}
