cloudProvider: gce
cloudConfigPath: /etc/gce.conf
autoDiscovery: {clusterName: shop}
autoscalingGroupsnamePrefix: [{name: "{{ .Values.autoDiscovery.clusterName }}-pool", minSize: 1, maxSize: 10}]
podLabels: {tier: system}
