# Keys marked "Ladder" are new. The others mean what they do in upstream's chart.

image:
  # `make image` gives this name. Push the image, and put its new name here.
  repository: ladder-cluster-autoscaler
  tag: ""  # empty for the chart's version, after a v
  pullPolicy: IfNotPresent
  pullSecrets: []  # names of Secrets
  # Ladder. Set it if your copy of Ladder is named or tagged like upstream's image.
  isLadder: false

# Ladder. Plan and explain, with read-only rights, as a second release beside the running autoscaler.
dryRun: false

# Ladder. Run only the expander server, as a second release beside upstream's autoscaler.
# It takes nodeGroupsConfig, and serve-expander's flags in extraArgs.
expanderServer:
  enabled: false
  tlsSecret: ""  # a Secret with tls.crt and tls.key, for the Service's name

## Cloud and groups

cloudProvider: aws  # aws, gce, clusterapi, mcm, kwok or externalgrpc
# A file that you mount, for aws and externalgrpc. On gce use extraArgs.cloud-config.
cloudConfigPath: ""

# Groups by name, as {name, minSize, maxSize}. On mcm they are MachineDeployments. Not for clusterapi or kwok.
autoscalingGroups: []
# GCE: groups by the start of their name, in the same form.
autoscalingGroupsnamePrefix: []
# AWS: once clusterName is set, every group that has all these tags. They are templates.
# Cluster API: every group that matches clusterName, namespace and labels, as far as they are set.
autoDiscovery:
  clusterName: ""
  namespace: ""
  labels: []  # such as [{team: batch}]
  tags:
  - k8s.io/cluster-autoscaler/enabled
  - k8s.io/cluster-autoscaler/{{ .Values.autoDiscovery.clusterName }}

awsRegion: ""
# Static keys, used only together with awsRegion. A role for the ServiceAccount is better.
awsAccessKeyID: ""
awsSecretAccessKey: ""
# Read AwsAccessKeyId and AwsSecretAccessKey from this Secret of yours. The two values above then only switch that on.
secretKeyRefNameOverride: ""

# How the workload cluster, and then the management cluster, is reached: incluster-incluster, incluster-kubeconfig,
# kubeconfig-incluster or kubeconfig-kubeconfig. With single-kubeconfig, the workload's kubeconfig serves for both.
clusterAPIMode: incluster-incluster
# A Secret with the workload cluster's kubeconfig in its key "value". It is mounted at the path below, less /value.
clusterAPIKubeconfigSecret: ""
clusterAPIWorkloadKubeconfigPath: /etc/kubernetes/value
clusterAPICloudConfigPath: /etc/kubernetes/mgmt-kubeconfig  # the management cluster's kubeconfig, which you mount
# For kubeconfig-incluster: where the Lease and the ConfigMaps are in the workload cluster. Empty for kube-system.
clusterAPIConfigMapsNamespace: ""

# Ladder. Gardener's machine-controller-manager. A cluster with no Secret here is the one that the pod runs in.
mcm:
  controlNamespace: ""  # of the MachineDeployments; empty for the release's
  targetKubeconfig: {secret: "", key: kubeconfig}   # the cluster of the nodes and pods
  controlKubeconfig: {secret: "", key: kubeconfig}  # the cluster of the MachineDeployments

kwokConfigMapName: kwok-provider-config  # of the settings
# Ladder. They are read at start, so restart the pod after a change.
kwok:
  settings:   # a map or text, in place of files/kwok-settings.yaml
  templates:  # a list of Nodes or text, in place of files/kwok-templates.yaml

# Ladder. The node groups file, as a map or as text. A change needs no restart.
nodeGroupsConfig:
#  version: v1
#  nodeGroups:
#  - {name: batch, maxSize: 10, selector: {team: batch}, machineTypes: [m6i.2xlarge, m6i.xlarge]}

# Ladder. How far similar groups may differ, from 0 to 1: memory, cpu, allocatable, free.
# They apply with extraArgs.balance-similar-node-groups.
balanceRatios: {}

# Ladder. Interruptions, drift, age and repair: see docs/upkeep.md. On AWS, docs/aws.md has the IAM actions for the queue and for drift.
upkeep:
  awsInterruptionQueue: ""    # the name or URL of an SQS queue of notices
  interruptionTaints: []      # keys, beside those of the usual termination handlers
  interruptionConditions: []  # as Type or Type=False
  replaceDriftedNodes: false
  maxNodeAge: ""              # such as 720h
  repairNodes: false
  repairConditions: []        # in place of KernelDeadlock and ReadonlyFilesystem

# For the priority expander: a map from priority to patterns, or the same as text.
expanderPriorities:
priorityConfigMapAnnotations: {}

## Arguments and environment

# Flags without their dashes. To repeat one, give a list, or keys such as name_1 and name_2.
# allow-remote-debugging: true serves /explain, /snapshotz and pprof to other pods, not only over loopback.
extraArgs:
  v: 4
  logtostderr: true
  stderrthreshold: info
customArgs: []  # whole arguments
# Ladder. Stop the install on a flag that this version's binary would refuse. Turn it off for another version's image.
checkFlags: true

extraEnv: {}            # NAME: value
extraEnvConfigMaps: {}  # NAME: {name, key}
extraEnvSecrets: {}     # NAME: {name, key}
envFromConfigMap: ""
envFromSecret: ""

## Pod

replicaCount: 1
revisionHistoryLimit: 10
updateStrategy: {}
# Ladder. A new pod is ready, and replaces the old one, only once it has planned a loop.
safeRollout: true
deployment: {annotations: {}, selector: {}}
# Request memory by the size of the cluster, at 30 pods a node:
#   500 nodes: 288Mi    1,500: 512Mi    5,000: 1536Mi    15,000: 4Gi
# docs/performance.md has the method, and what needs more. If this is empty, the pod requests 100m of CPU and 256Mi.
resources: {}
priorityClassName: system-cluster-critical

# These meet the restricted Pod Security Standard. They are set on the container, so initContainers keep their own.
containerSecurityContext:
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
securityContext: {}

nodeSelector: {}
affinity: {}
tolerations: []
topologySpreadConstraints: []
hostNetwork: false
dnsPolicy: ClusterFirst
dnsConfig: {}
initContainers: []
extraVolumes: []
extraVolumeMounts: []
extraVolumeSecrets: {}  # volume: {name, mountPath, items}

## Names and labels

nameOverride: ""
fullnameOverride: ""
additionalLabels: {}
podLabels: {}  # They enter the Deployment's selector, which cannot change later.
podAnnotations: {}

## Other objects

rbac:
  create: true
  clusterScoped: true  # With false, grant the cluster-wide rights yourself.
  annotations: {}
  additionalRules: []
  serviceAccount:
    create: true
    name: ""
    annotations: {}
    automountServiceAccountToken: true

service:
  create: true
  type: ClusterIP
  portName: http
  servicePort: 8085
  labels: {}
  annotations: {}
  selector: {}
  clusterIP: ""
  externalIPs: []
  loadBalancerIP: ""
  loadBalancerSourceRanges: []

# Ladder. Only the peers listed here reach the pod. Each list is in the form of a NetworkPolicy's.
networkPolicy:
  enabled: false
  metricsFrom: []   # who may reach the metrics, such as [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}]
  expanderFrom: []  # who may reach the expander server
  egress: []        # rules for what the pod may reach; empty for everything

# null for none. minAvailable, if given, stands in place of maxUnavailable.
podDisruptionBudget: {maxUnavailable: 1, annotations: {}, selector: {}}

vpa: {enabled: false, updateMode: Auto, recommender: default, containerPolicy: {}}

extraObjects: []  # manifests, as maps or text; they are templates

## Monitoring

serviceMonitor:
  enabled: false
  namespace: monitoring
  selector: {release: prometheus-operator}  # the labels that your Prometheus selects it by
  annotations: {}
  path: /metrics
  interval: 10s
  relabelings:
  metricRelabelings:

# Rules of your own. They are templates.
prometheusRule:
  enabled: false
  namespace: monitoring
  additionalLabels: {}
  interval:
  rules: []

# Ladder. The rules in files/alerts.yaml, with prometheusRule's namespace, labels and interval, and serviceMonitor.selector's labels.
alerts:
  enabled: false
  labels: {}  # added to each alert, for routing

# Ladder. files/dashboard.json, in a ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  namespace: ""  # empty for the release's
  labels: {grafana_dashboard: "1"}
  annotations: {}
