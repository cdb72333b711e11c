# Upstream's keys only, with every name and selector fixed that can be.
autoDiscovery: {clusterName: shop}
autoscalingGroups: [{name: legacy, minSize: 0, maxSize: 5}]
awsRegion: eu-west-1
awsAccessKeyID: dummy
awsSecretAccessKey: dummy
fullnameOverride: cluster-autoscaler
podLabels: {app: autoscaler}
additionalLabels: {team: platform}
deployment: {selector: {app: autoscaler}}
service: {selector: {app: autoscaler}, clusterIP: 10.0.0.85}
podDisruptionBudget: {selector: {app: autoscaler}}
rbac:
  pspEnabled: false
  serviceAccount:
    name: cluster-autoscaler
    annotations: {example.com/role: "{{ .Values.autoDiscovery.clusterName }}-autoscaler"}
  additionalRules: [{apiGroups: [example.com], resources: [widgets], verbs: [get, delete]}]
extraArgs:
  expander: priority,least-waste
  balancing-ignore-label_1: first
  balancing-ignore-label_2: second
expanderPriorities: {10: [.*], 50: [.*spot.*]}
extraEnvSecrets: {TOKEN: {name: tokens, key: cloud}}
envFromConfigMap: proxy
extraVolumeSecrets: {certificates: {name: certificates, mountPath: /certificates}}
extraObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}, data: {release: "{{ .Release.Name }}"}}]
resources: {requests: {cpu: 100m, memory: 300Mi}}
tolerations: [{key: system, operator: Exists}]
azureVMType: vmss
kubeTargetVersionOverride: ""
