# Made from the binary's flags by go generate ./internal/cli. Do not edit it.
autoscaler:
  add-dir-header: switch
  address: text
  allow-remote-debugging: switch
  allowed-scheduler-names: text
  alsologtostderr: switch
  alsologtostderrthreshold: severity
  async-node-groups: switch
  aws-interruption-queue: text
  aws-use-static-instance-list: switch
  balance-similar-node-groups: switch
  balance-similar-node-groups-max-capacity-cpu-difference-ratio: ratio
  balance-similar-node-groups-max-capacity-memory-difference-ratio: ratio
  balancing-ignore-label: text
  balancing-label: text
  blocking-system-pod-distruption-timeout: duration
  bulk-mig-instances-listing-enabled: switch
  bypassed-scheduler-names: text
  capacity-buffer-controller-enabled: switch
  capacity-buffer-pod-dry-run-enabled: switch
  capacity-buffer-pod-injection-enabled: switch
  capacity-quotas-enabled: switch
  check-capacity-batch-processing: switch
  check-capacity-processor-instance: text
  check-capacity-provisioning-request-batch-timebox: duration
  check-capacity-provisioning-request-max-batch-size: integer in any base
  cloud-config: text
  cloud-provider: text
  cloud-provider-gce-l7lb-src-cidrs: text
  cloud-provider-gce-lb-src-cidrs: text
  cluster-name: text
  cluster-snapshot-parallelism: integer in any base
  clusterapi-cloud-config-authoritative: switch
  consolidate: switch
  consolidate-eviction-cost: duration
  consolidate-min-saving: ratio
  consolidate-payback-time: duration
  control-apiserver-burst: integer
  control-apiserver-qps: number
  cordon-node-before-terminating: switch
  cores-total: range
  cpu-difference-ratio: ratio
  daemonset-eviction-for-empty-nodes: switch
  daemonset-eviction-for-occupied-nodes: switch
  debugging-snapshot-enabled: switch
  drain-priority-config: text
  dry-run: switch
  dynamic-node-delete-delay-after-taint-enabled: switch
  emit-per-nodegroup-metrics: switch
  enable-csi-node-aware-scheduling: switch
  enable-dynamic-resource-allocation: switch
  enable-graceful-degradation: switch
  enable-inter-pod-affinity-hostname-fast-path: switch
  enable-proactive-scaleup: switch
  enable-provisioning-requests: switch
  enforce-node-group-min-size: switch
  estimator: estimator
  expander: text
  expendable-pods-priority-cutoff: integer in any base
  fallback-timeout: duration from 0
  fastpath-binpacking-enabled: switch
  feature-gates: text
  force-delete-failed-nodes: switch
  force-delete-unregistered-nodes: switch
  force-ds: switch
  frequent-loops-enabled: switch
  gce-concurrent-refreshes: integer
  gce-mig-instances-min-refresh-wait-time: duration
  gce-prices: text
  gpu-total: text
  grpc-expander-cert: text
  grpc-expander-url: text
  ignore-daemonsets-utilization: switch
  ignore-mirror-pods-utilization: switch
  ignore-taint: text
  initial-node-group-backoff-duration: duration
  interruption-condition: text
  interruption-taint: text
  kube-api-content-type: text
  kube-client-burst: integer
  kube-client-qps: number
  kubeconfig: text
  kubernetes: text
  leader-elect: switch
  leader-elect-lease-duration: positive duration
  leader-elect-renew-deadline: positive duration
  leader-elect-resource-lock: text
  leader-elect-resource-name: text
  leader-elect-resource-namespace: text
  leader-elect-retry-period: positive duration
  legacy-stderr-threshold-behavior: switch
  log-backtrace-at: text
  log-dir: text
  log-file: text
  log-file-max-size: integer from 0 in any base
  log-flush-frequency: duration
  log-json-info-buffer-size: text
  log-json-split-stream: switch
  log-text-info-buffer-size: text
  log-text-split-stream: switch
  logging-format: log format
  logtostderr: switch
  max-allocatable-difference-ratio: ratio
  max-autoprovisioned-node-group-count: integer
  max-binpacking-time: duration
  max-bulk-soft-taint-count: integer
  max-bulk-soft-taint-time: duration
  max-drain-parallelism: integer
  max-failing-time: positive duration
  max-free-difference-ratio: ratio
  max-graceful-termination-sec: integer
  max-inactivity: positive duration
  max-node-age: duration from 0
  max-node-group-backoff-duration: duration
  max-node-provision-time: positive duration
  max-node-skip-eval-time-tracker-enabled: switch
  max-node-startup-time: duration
  max-nodegroup-binpacking-duration: duration
  max-nodes-per-scaleup: integer from 0
  max-nodes-total: integer
  max-pod-eviction-time: duration
  max-replacements-per-group: positive integer
  max-scale-down-parallelism: integer
  max-startup-time: duration
  max-total-unready-percentage: number
  memory-difference-ratio: ratio
  memory-total: range
  min-replica-count: integer
  min-resync-period: duration
  namespace: text
  new-pod-scale-up-delay: duration
  node-autoprovisioning-enabled: switch
  node-delete-delay-after-taint: duration
  node-deletion-batcher-interval: duration
  node-deletion-candidate-ttl: duration
  node-deletion-delay-timeout: duration
  node-group-auto-discovery: text
  node-group-backoff-reset-timeout: duration
  node-groups-config: text
  node-info-cache-expire-time: duration
  node-removal-latency-tracking-enabled: switch
  nodes: text
  ok-total-unready-count: integer
  one-output: switch
  parallel-scale-up: switch
  pending-pods-batching-timeout: duration
  pod-injection-limit: integer
  predicate-parallelism: integer in any base
  profiling: switch
  provisioning-request-initial-backoff-time: duration
  provisioning-request-max-backoff-cache-size: integer in any base
  provisioning-request-max-backoff-time: duration
  record-duplicated-events: switch
  regional: switch
  repair-after: duration
  repair-condition: text
  repair-nodes: switch
  repair-protected-nodes: switch
  replace-drifted-nodes: switch
  replacement-min-node-age: duration
  return-to-spot: switch
  salvo-scale-up: switch
  salvo-scale-up-budget: duration
  scale-down-candidates-pool-min-count: integer in any base
  scale-down-candidates-pool-ratio: number
  scale-down-delay-after-add: duration
  scale-down-delay-after-delete: duration
  scale-down-delay-after-failure: duration
  scale-down-delay-type-local: switch
  scale-down-enabled: switch
  scale-down-gpu-utilization-threshold: number
  scale-down-non-empty-candidates-count: integer in any base
  scale-down-simulation-timeout: duration
  scale-down-unneeded-time: duration
  scale-down-unready-enabled: switch
  scale-down-unready-time: duration
  scale-down-utilization-threshold: number
  scale-from-unschedulable: switch
  scale-up-from-zero: switch
  scaleup-simulation-for-skipped-node-groups-enabled: switch
  scan-interval: duration
  scheduler-config-file: text
  scheduler-verbosity: integer in any base
  skip-headers: switch
  skip-log-headers: switch
  skip-nodes-with-custom-controller-pods: switch
  skip-nodes-with-local-storage: switch
  skip-nodes-with-system-pods: switch
  spot-node-label: text
  startup-taint: text
  startup-taint-prefix: text
  status-config-map-name: text
  status-taint: text
  stderrthreshold: severity
  target-apiserver-burst: integer in any base
  target-apiserver-qps: number
  unremovable-node-recheck-timeout: duration
  user-agent: text
  v: integer
  vmodule: text
  write-status-configmap: switch
expanderServer:
  add-dir-header: switch
  address: text
  alsologtostderr: switch
  alsologtostderrthreshold: severity
  expander: text
  grpc-address: text
  legacy-stderr-threshold-behavior: switch
  log-backtrace-at: text
  log-dir: text
  log-file: text
  log-file-max-size: integer from 0 in any base
  log-flush-frequency: duration
  log-json-info-buffer-size: text
  log-json-split-stream: switch
  log-text-info-buffer-size: text
  log-text-split-stream: switch
  logging-format: log format
  logtostderr: switch
  max-request-mib: integer
  node-groups-config: text
  one-output: switch
  skip-headers: switch
  skip-log-headers: switch
  spot-node-label: text
  stderrthreshold: severity
  tls-cert-file: text
  tls-private-key-file: text
  v: integer
  vmodule: text
expanders:
- least-waste
- least-cost
- least-nodes
- most-pods
- prefer-spot
- priority
- price
- random
- grpc
featureGates:
  alpha: APIServerWebhookAuthenticationToken APIServingWithRoutine AllAlpha AtomicWriteVolumeUserFields
    CBORServingAndStorage CPUManagerPolicyAlphaOptions CRIListStreaming CSIVolumeHealth
    ClientsAllowCBOR ClientsPreferCBOR CloudControllerManagerWatchBasedRoutesReconciliation
    CloudControllerManagerWebhook CompositePodGroup ConsistentListFromCacheSkipTimeoutFallback
    ContainerStopSignals CrossNamespaceVolumeDataSource DRADerivedAttributes DRADeviceCompatibilityGroups
    DRAListTypeAttributes DRANodeAllocatableResources DRAOptionalNodeOperations DRAPartitionableDevicesType
    DRAResourcePoolStatus DefaultPodSysctls EmptyDirVolumeMode EventedPLEG EvictionRequestAPI
    GRPCContainerProbeTLS H2CContainerProbe ImageVolumeWithDigest InPlacePodVerticalScalingExclusiveCPUs
    InPlacePodVerticalScalingExclusiveMemory InPlacePodVerticalScalingMemoryBackedVolumes
    InPlacePodVerticalScalingSchedulerPreemption InterPodAffinityHostnameFastPath
    KubeProxyNFTablesLocalhostNodePorts KubeletAllocatedPodsEndpoint LoggingAlphaOptions
    MutablePVNodeAffinity NodeLifecycleConditions PodGroupPreemptionPolicy PodLogsQuerySplitStreams
    QOSReserved ReduceDefaultCrashLoopBackOffDecay RuntimeClassInImageCriApi SchedulerPreQueueingHints
    ShardedListAndWatch StatefulSetRecreateStrategy StorageVersionAPI TaintTolerationComparisonOperators
    TopologyAwareWorkloadScheduling TopologyManagerPolicyAlphaOptions UserNamespacesHostNetworkSupport
    VolumeBindMountOptions WindowsCPUAndMemoryAffinity WorkloadWithJob
  beta: APIResponseCompression APIServerIdentity AllBeta AllowParsingUserUIDFromCertAuth
    AllowUnsafeMalformedObjectDeletion AtomicFIFO AuthorizePodWebsocketUpgradeCreatePermission
    CPUManagerPolicyBetaOptions CRDObservedGenerationTracking ClearingNominatedNodeNameAfterBinding
    ClientsAllowCARotation ClientsAllowTLSCacheGC ComponentFlagz ComponentStatusz
    ConcurrentWatchObjectDecode ConstrainedImpersonation ContainerCheckpoint ContainerRestartRules
    ContextualLogging CoordinatedLeaderElection DRAConsumableCapacity DRADeviceBindingConditions
    DRAFractionalCapacityRange DRAPartitionableDevices DRAResourceClaimGranularStatusAuthorization
    DRASchedulerFilterTimeout DRAWorkloadResourceClaims DeclarativeValidationBeta
    DeploymentReplicaSetTerminatingReplicas DetectCacheInconsistency EnvFiles EtcdRangeStream
    ExcludeAdmissionWebhookVirtualResources ExtendWebSocketsToKubelet GenericWorkload
    GracefulNodeShutdown GracefulNodeShutdownBasedOnPodPriority HPAGeneration HPAOptimizedSelectorStore
    HPAScaleToZero HugepageAwareEviction InOrderInformersBatchProcess InPlacePodLevelResourcesVerticalScaling
    KubeletCrashLoopBackOffMax KubeletEnsureSecretPulledImages KubeletInUserNamespace
    KubeletSeparateDiskGC KubeletServiceAccountTokenForCredentialProviders ListFromCacheSnapshot
    LocalStorageCapacityIsolationFSQuotaMonitoring LoggingBetaOptions ManifestBasedAdmissionControlConfig
    MatchLabelKeysInPodTopologySpread MatchLabelKeysInPodTopologySpreadSelectorMerge
    MaxUnavailableStatefulSet MemoryQoS MutablePodResourcesForSuspendedJobs MutableSchedulingDirectivesForSuspendedJobs
    NFTablesNetlink NodeControllerLeaseCircuitBreaker NominatedNodeNameForExpectation
    OpenAPIEnums OpportunisticBatching PersistentVolumeClaimUnusedSinceTime PodAndContainerStatsFromCRI
    PodDeletionCost PodLevelResourceManagers PodLevelResources PodLevelResourcesFixDefaulting
    PodLevelResourcesFixKubeletQOSClass PodTopologyLabelsAdmission PodsAPI PortForwardWebsockets
    ReloadKubeletClientCAFile ReloadKubeletServerCertificateFile RemoteRequestHeaderUID
    ResourceHealthStatus ResourceHealthStatusMessage RestartAllContainersOnContainerExits
    RotateKubeletServerCertificate SchedulerAsyncAPICalls SchedulerAsyncPreemption
    SchedulerPopFromBackoffQ ServiceAccountNodeAudienceRestriction SizeBasedListCostEstimate
    StaleControllerConsistencyDaemonSet StaleControllerConsistencyHPA StaleControllerConsistencyJob
    StaleControllerConsistencyReplicaSet StaleControllerConsistencyStatefulSet StatefulSetSemanticRevisionComparison
    StorageCapacityScoring StorageVersionHash StrictIPCIDRValidation StructuredAuthenticationConfigurationEgressSelector
    StructuredAuthenticationConfigurationJWKSMetrics TokenRequestServiceAccountUIDValidation
    TopologyManagerPolicyBetaOptions TranslateStreamCloseWebsocketRequests UnauthenticatedHTTP2DOSMitigation
    UnknownVersionInteroperabilityProxy UnlockWhileProcessingFIFO VolumeLimitScaling
    WatchList WatchListClient WatchListCompression WebhookRoundTripLoadBalancing WindowsGracefulNodeShutdown
  byDefault: APIResponseCompression APIServerIdentity AggregatedDiscoveryRemoveBetaType
    AllowParsingUserUIDFromCertAuth AllowServiceExternalIPs AllowUnsafeMalformedObjectDeletion
    AtomicFIFO AuthorizePodWebsocketUpgradeCreatePermission CPUManagerPolicyBetaOptions
    CPUManagerPolicyOptions CRDObservedGenerationTracking CRDValidationRatcheting
    CSIServiceAccountTokenSecrets ClearingNominatedNodeNameAfterBinding ClientsAllowCARotation
    ClientsAllowTLSCacheGC ClusterTrustBundle ClusterTrustBundleProjection ComponentFlagz
    ComponentStatusz ConcurrentWatchObjectDecode ConstrainedImpersonation ContainerCheckpoint
    ContainerRestartRules ContextualLogging CustomCPUCFSQuotaPeriod CustomResourceFieldSelectors
    DRAAdminAccess DRAConsumableCapacity DRADeviceBindingConditions DRADeviceTaintRules
    DRADeviceTaints DRAExtendedResource DRAPartitionableDevices DRAPrioritizedList
    DRAResourceClaimDeviceStatus DRAResourceClaimGranularStatusAuthorization DRASchedulerFilterTimeout
    DeclarativeValidation DeclarativeValidationBeta DeploymentReplicaSetTerminatingReplicas
    DetectCacheInconsistency DisableAllocatorDualWrite DisableCPUQuotaWithExclusiveCPUs
    DisableNodeKubeProxyVersion DynamicResourceAllocation EnvFiles EtcdRangeStream
    ExcludeAdmissionWebhookVirtualResources ExecProbeTimeout ExtendWebSocketsToKubelet
    ExternalServiceAccountTokenSigner GracefulNodeShutdown GracefulNodeShutdownBasedOnPodPriority
    HPAConfigurableTolerance HPAGeneration HPAOptimizedSelectorStore HPAScaleToZero
    HostnameOverride HugepageAwareEviction ImageMaximumGCAge ImageVolume InOrderInformers
    InOrderInformersBatchProcess InPlacePodLevelResourcesVerticalScaling InPlacePodVerticalScaling
    InPlacePodVerticalScalingInitContainers InformerResourceVersion JobManagedBy KubeProxyIPVS
    KubeletCgroupDriverFromCRI KubeletCrashLoopBackOffMax KubeletEnsureSecretPulledImages
    KubeletFineGrainedAuthz KubeletInUserNamespace KubeletPSI KubeletPodResourcesDynamicResources
    KubeletPodResourcesGet KubeletPodResourcesListUseActivePods KubeletSeparateDiskGC
    KubeletServiceAccountTokenForCredentialProviders KubeletTracing ListFromCacheSnapshot
    LoggingBetaOptions ManifestBasedAdmissionControlConfig MatchLabelKeysInPodAffinity
    MatchLabelKeysInPodTopologySpread MatchLabelKeysInPodTopologySpreadSelectorMerge
    MaxUnavailableStatefulSet MemoryQoS MultiCIDRServiceAllocator MutableCSINodeAllocatableCount
    MutablePodResourcesForSuspendedJobs MutableSchedulingDirectivesForSuspendedJobs
    MutatingAdmissionPolicy NFTablesNetlink NFTablesProxyMode NodeControllerLeaseCircuitBreaker
    NodeDeclaredFeatures NodeInclusionPolicyInPodTopologySpread NodeLogQuery NodeSwap
    NominatedNodeNameForExpectation OpenAPIEnums OpportunisticBatching PLEGOnDemandRelist
    PersistentVolumeClaimUnusedSinceTime PodCertificateRequest PodDeletionCost PodLevelResources
    PodLevelResourcesFixDefaulting PodLevelResourcesFixKubeletQOSClass PodObservedGenerationTracking
    PodReadyToStartContainersCondition PodSchedulingReadiness PodTopologyLabelsAdmission
    PodsAPI PortForwardWebsockets PreferSameTrafficDistribution ProcMountType RecoverVolumeExpansionFailure
    RecursiveReadOnlyMounts RelaxedEnvironmentVariableValidation RelaxedServiceNameValidation
    ReloadKubeletClientCAFile ReloadKubeletServerCertificateFile RemoteRequestHeaderUID
    ResourceHealthStatus ResourceHealthStatusMessage RestartAllContainersOnContainerExits
    RotateKubeletServerCertificate SELinuxChangePolicy SELinuxMount SELinuxMountReadWriteOncePod
    SchedulerAsyncPreemption SchedulerPopFromBackoffQ SeparateTaintEvictionController
    ServiceAccountNodeAudienceRestriction ServiceAccountTokenJTI ServiceAccountTokenNodeBinding
    ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo ServiceCIDRStatusFieldWiping
    SizeBasedListCostEstimate StaleControllerConsistencyDaemonSet StaleControllerConsistencyHPA
    StaleControllerConsistencyJob StaleControllerConsistencyReplicaSet StaleControllerConsistencyStatefulSet
    StatefulSetSemanticRevisionComparison StorageCapacityScoring StorageNamespaceIndex
    StorageVersionHash StorageVersionMigrator StrictIPCIDRValidation StructuredAuthenticationConfigurationEgressSelector
    StructuredAuthenticationConfigurationJWKSMetrics SupplementalGroupsPolicy SystemdWatchdog
    TokenRequestServiceAccountUIDValidation TopologyManagerPolicyBetaOptions TopologyManagerPolicyOptions
    TranslateStreamCloseWebsocketRequests UnauthenticatedHTTP2DOSMitigation UnknownVersionInteroperabilityProxy
    UnlockWhileProcessingFIFO UserNamespacesSupport VolumeAttributesClass VolumeLimitScaling
    WatchCacheInitializationPostStartHook WatchList WatchListClient WatchListCompression
    WebhookRoundTripLoadBalancing WinDSR WinOverlay WindowsGracefulNodeShutdown
  known: APIResponseCompression APIServerIdentity APIServerTracing APIServerWebhookAuthenticationToken
    APIServingWithRoutine AggregatedDiscoveryRemoveBetaType AllAlpha AllBeta AllowDNSOnlyNodeCSR
    AllowInsecureKubeletCertificateSigningRequests AllowOverwriteTerminationGracePeriodSeconds
    AllowParsingUserUIDFromCertAuth AllowServiceExternalIPs AllowUnsafeMalformedObjectDeletion
    AnonymousAuthConfigurableEndpoints AnyVolumeDataSource AtomicFIFO AtomicWriteVolumeUserFields
    AuthorizeNodeWithSelectors AuthorizePodWebsocketUpgradeCreatePermission AuthorizeWithSelectors
    BtreeWatchCache CBORServingAndStorage CPUManagerPolicyAlphaOptions CPUManagerPolicyBetaOptions
    CPUManagerPolicyOptions CRDObservedGenerationTracking CRDValidationRatcheting
    CRIListStreaming CSIServiceAccountTokenSecrets CSIVolumeHealth ChangeContainerStatusOnKubeletRestart
    ClearingNominatedNodeNameAfterBinding ClientsAllowCARotation ClientsAllowCBOR
    ClientsAllowTLSCacheGC ClientsPreferCBOR CloudControllerManagerWatchBasedRoutesReconciliation
    CloudControllerManagerWebhook ClusterTrustBundle ClusterTrustBundleProjection
    ComponentFlagz ComponentStatusz CompositePodGroup ConcurrentWatchObjectDecode
    ConsistentListFromCache ConsistentListFromCacheSkipTimeoutFallback ConstrainedImpersonation
    ContainerCheckpoint ContainerRestartRules ContainerStopSignals ContextualLogging
    CoordinatedLeaderElection CrossNamespaceVolumeDataSource CustomCPUCFSQuotaPeriod
    CustomResourceFieldSelectors DRAAdminAccess DRAConsumableCapacity DRADerivedAttributes
    DRADeviceBindingConditions DRADeviceCompatibilityGroups DRADeviceTaintRules DRADeviceTaints
    DRAExtendedResource DRAFractionalCapacityRange DRAListTypeAttributes DRANodeAllocatableResources
    DRAOptionalNodeOperations DRAPartitionableDevices DRAPartitionableDevicesType
    DRAPrioritizedList DRAResourceClaimDeviceStatus DRAResourceClaimGranularStatusAuthorization
    DRAResourcePoolStatus DRASchedulerFilterTimeout DRAWorkloadResourceClaims DeclarativeValidation
    DeclarativeValidationBeta DeclarativeValidationTakeover DefaultPodSysctls DeploymentReplicaSetTerminatingReplicas
    DetectCacheInconsistency DisableAllocatorDualWrite DisableCPUQuotaWithExclusiveCPUs
    DisableNodeKubeProxyVersion DynamicResourceAllocation EmptyDirVolumeMode EnvFiles
    EtcdRangeStream EventedPLEG EvictionRequestAPI ExcludeAdmissionWebhookVirtualResources
    ExecProbeTimeout ExtendWebSocketsToKubelet ExternalServiceAccountTokenSigner GRPCContainerProbeTLS
    GangScheduling GenericWorkload GitRepoVolumeDriver GracefulNodeShutdown GracefulNodeShutdownBasedOnPodPriority
    H2CContainerProbe HPAConfigurableTolerance HPAGeneration HPAOptimizedSelectorStore
    HPAScaleToZero HostnameOverride HugepageAwareEviction ImageMaximumGCAge ImageVolume
    ImageVolumeWithDigest InOrderInformers InOrderInformersBatchProcess InPlacePodLevelResourcesVerticalScaling
    InPlacePodVerticalScaling InPlacePodVerticalScalingExclusiveCPUs InPlacePodVerticalScalingExclusiveMemory
    InPlacePodVerticalScalingInitContainers InPlacePodVerticalScalingMemoryBackedVolumes
    InPlacePodVerticalScalingSchedulerPreemption InformerResourceVersion InterPodAffinityHostnameFastPath
    JobBackoffLimitPerIndex JobManagedBy JobPodReplacementPolicy JobSuccessPolicy
    KMSv1 KubeProxyIPVS KubeProxyNFTablesLocalhostNodePorts KubeletAllocatedPodsEndpoint
    KubeletCgroupDriverFromCRI KubeletCrashLoopBackOffMax KubeletEnsureSecretPulledImages
    KubeletFineGrainedAuthz KubeletInUserNamespace KubeletPSI KubeletPodResourcesDynamicResources
    KubeletPodResourcesGet KubeletPodResourcesListUseActivePods KubeletRegistrationGetOnExistsOnly
    KubeletSeparateDiskGC KubeletServiceAccountTokenForCredentialProviders KubeletTracing
    ListFromCacheSnapshot LocalStorageCapacityIsolationFSQuotaMonitoring LogarithmicScaleDown
    LoggingAlphaOptions LoggingBetaOptions ManifestBasedAdmissionControlConfig MatchLabelKeysInPodAffinity
    MatchLabelKeysInPodTopologySpread MatchLabelKeysInPodTopologySpreadSelectorMerge
    MaxUnavailableStatefulSet MemoryQoS MultiCIDRServiceAllocator MutableCSINodeAllocatableCount
    MutablePVNodeAffinity MutablePodResourcesForSuspendedJobs MutableSchedulingDirectivesForSuspendedJobs
    MutatingAdmissionPolicy NFTablesNetlink NFTablesProxyMode NodeControllerLeaseCircuitBreaker
    NodeDeclaredFeatures NodeInclusionPolicyInPodTopologySpread NodeLifecycleConditions
    NodeLogQuery NodeSwap NominatedNodeNameForExpectation OpenAPIEnums OpportunisticBatching
    OrderedNamespaceDeletion PLEGOnDemandRelist PersistentVolumeClaimUnusedSinceTime
    PodAndContainerStatsFromCRI PodCertificateRequest PodDeletionCost PodGroupPreemptionPolicy
    PodLevelResourceManagers PodLevelResources PodLevelResourcesFixDefaulting PodLevelResourcesFixKubeletQOSClass
    PodLifecycleSleepAction PodLifecycleSleepActionAllowZero PodLogsQuerySplitStreams
    PodObservedGenerationTracking PodReadyToStartContainersCondition PodSchedulingReadiness
    PodTopologyLabelsAdmission PodsAPI PortForwardWebsockets PreferSameTrafficDistribution
    PreventStaticPodAPIReferences ProcMountType QOSReserved RecoverVolumeExpansionFailure
    RecursiveReadOnlyMounts ReduceDefaultCrashLoopBackOffDecay RelaxedDNSSearchValidation
    RelaxedEnvironmentVariableValidation RelaxedServiceNameValidation ReloadKubeletClientCAFile
    ReloadKubeletServerCertificateFile RemoteRequestHeaderUID ResilientWatchCacheInitialization
    ResourceHealthStatus ResourceHealthStatusMessage RestartAllContainersOnContainerExits
    RetryGenerateName RotateKubeletServerCertificate RuntimeClassInImageCriApi SELinuxChangePolicy
    SELinuxMount SELinuxMountReadWriteOncePod SchedulerAsyncAPICalls SchedulerAsyncPreemption
    SchedulerPopFromBackoffQ SchedulerPreQueueingHints SchedulerQueueingHints SeparateCacheWatchRPC
    SeparateTaintEvictionController ServiceAccountNodeAudienceRestriction ServiceAccountTokenJTI
    ServiceAccountTokenNodeBinding ServiceAccountTokenNodeBindingValidation ServiceAccountTokenPodNodeInfo
    ServiceCIDRStatusFieldWiping ShardedListAndWatch SidecarContainers SizeBasedListCostEstimate
    StaleControllerConsistencyDaemonSet StaleControllerConsistencyHPA StaleControllerConsistencyJob
    StaleControllerConsistencyReplicaSet StaleControllerConsistencyStatefulSet StatefulSetRecreateStrategy
    StatefulSetSemanticRevisionComparison StorageCapacityScoring StorageNamespaceIndex
    StorageVersionAPI StorageVersionHash StorageVersionMigrator StreamingCollectionEncodingToJSON
    StreamingCollectionEncodingToProtobuf StrictIPCIDRValidation StructuredAuthenticationConfiguration
    StructuredAuthenticationConfigurationEgressSelector StructuredAuthenticationConfigurationJWKSMetrics
    SupplementalGroupsPolicy SystemdWatchdog TaintTolerationComparisonOperators TokenRequestServiceAccountUIDValidation
    TopologyAwareWorkloadScheduling TopologyManagerPolicyAlphaOptions TopologyManagerPolicyBetaOptions
    TopologyManagerPolicyOptions TranslateStreamCloseWebsocketRequests UnauthenticatedHTTP2DOSMitigation
    UnknownVersionInteroperabilityProxy UnlockWhileProcessingFIFO UserNamespacesHostNetworkSupport
    UserNamespacesSupport VolumeAttributesClass VolumeBindMountOptions VolumeLimitScaling
    WatchCacheInitializationPostStartHook WatchList WatchListClient WatchListCompression
    WebhookRoundTripLoadBalancing WinDSR WinOverlay WindowsCPUAndMemoryAffinity WindowsGracefulNodeShutdown
    WindowsHostNetwork WorkloadAwarePreemption WorkloadWithJob
  locked: AggregatedDiscoveryRemoveBetaType AllowOverwriteTerminationGracePeriodSeconds
    CPUManagerPolicyOptions CRDValidationRatcheting CSIServiceAccountTokenSecrets
    CustomResourceFieldSelectors DRAAdminAccess DRAExtendedResource DRAPrioritizedList
    DRAResourceClaimDeviceStatus DeclarativeValidation DeclarativeValidationTakeover
    DisableAllocatorDualWrite DisableCPUQuotaWithExclusiveCPUs DisableNodeKubeProxyVersion
    DynamicResourceAllocation ExecProbeTimeout ExternalServiceAccountTokenSigner GitRepoVolumeDriver
    HPAConfigurableTolerance HostnameOverride ImageMaximumGCAge ImageVolume InOrderInformers
    InPlacePodVerticalScaling InPlacePodVerticalScalingInitContainers JobManagedBy
    KubeletCgroupDriverFromCRI KubeletFineGrainedAuthz KubeletPSI KubeletPodResourcesDynamicResources
    KubeletPodResourcesGet KubeletTracing MatchLabelKeysInPodAffinity MultiCIDRServiceAllocator
    MutableCSINodeAllocatableCount NFTablesProxyMode NodeDeclaredFeatures NodeInclusionPolicyInPodTopologySpread
    NodeLogQuery NodeSwap PLEGOnDemandRelist PodObservedGenerationTracking PodReadyToStartContainersCondition
    PodSchedulingReadiness PreferSameTrafficDistribution ProcMountType RecoverVolumeExpansionFailure
    RecursiveReadOnlyMounts RelaxedEnvironmentVariableValidation RelaxedServiceNameValidation
    SELinuxChangePolicy SELinuxMountReadWriteOncePod SeparateCacheWatchRPC SeparateTaintEvictionController
    ServiceAccountTokenJTI ServiceAccountTokenNodeBinding ServiceAccountTokenNodeBindingValidation
    ServiceAccountTokenPodNodeInfo SupplementalGroupsPolicy SystemdWatchdog TopologyManagerPolicyOptions
    UserNamespacesSupport VolumeAttributesClass WatchCacheInitializationPostStartHook
    WinDSR WinOverlay
  needs:
    ClusterTrustBundleProjection:
    - ClusterTrustBundle
    CompositePodGroup:
    - GenericWorkload
    - TopologyAwareWorkloadScheduling
    DRAAdminAccess:
    - DynamicResourceAllocation
    DRAConsumableCapacity:
    - DynamicResourceAllocation
    DRADerivedAttributes:
    - DynamicResourceAllocation
    DRADeviceBindingConditions:
    - DRAResourceClaimDeviceStatus
    - DynamicResourceAllocation
    DRADeviceCompatibilityGroups:
    - DRAPartitionableDevices
    - DynamicResourceAllocation
    DRADeviceTaintRules:
    - DRADeviceTaints
    DRADeviceTaints:
    - DynamicResourceAllocation
    DRAExtendedResource:
    - DynamicResourceAllocation
    DRAFractionalCapacityRange:
    - DRAConsumableCapacity
    DRAListTypeAttributes:
    - DynamicResourceAllocation
    DRANodeAllocatableResources:
    - DynamicResourceAllocation
    DRAOptionalNodeOperations:
    - DynamicResourceAllocation
    - NodeDeclaredFeatures
    DRAPartitionableDevices:
    - DynamicResourceAllocation
    DRAPartitionableDevicesType:
    - DRAPartitionableDevices
    - DRAResourcePoolStatus
    - DynamicResourceAllocation
    DRAPrioritizedList:
    - DynamicResourceAllocation
    DRAResourceClaimGranularStatusAuthorization:
    - DRAResourceClaimDeviceStatus
    - DynamicResourceAllocation
    DRAResourcePoolStatus:
    - DynamicResourceAllocation
    DRASchedulerFilterTimeout:
    - DynamicResourceAllocation
    DRAWorkloadResourceClaims:
    - DynamicResourceAllocation
    - GenericWorkload
    DeclarativeValidationBeta:
    - DeclarativeValidation
    DeclarativeValidationTakeover:
    - DeclarativeValidation
    DisableAllocatorDualWrite:
    - MultiCIDRServiceAllocator
    EventedPLEG:
    - PLEGOnDemandRelist
    ExtendWebSocketsToKubelet:
    - NodeDeclaredFeatures
    GracefulNodeShutdownBasedOnPodPriority:
    - GracefulNodeShutdown
    H2CContainerProbe:
    - NodeDeclaredFeatures
    ImageVolumeWithDigest:
    - ImageVolume
    InPlacePodLevelResourcesVerticalScaling:
    - InPlacePodVerticalScaling
    - NodeDeclaredFeatures
    - PodLevelResources
    InPlacePodVerticalScalingExclusiveCPUs:
    - InPlacePodVerticalScaling
    InPlacePodVerticalScalingExclusiveMemory:
    - InPlacePodVerticalScaling
    InPlacePodVerticalScalingInitContainers:
    - InPlacePodVerticalScaling
    - NodeDeclaredFeatures
    InPlacePodVerticalScalingMemoryBackedVolumes:
    - InPlacePodVerticalScaling
    - NodeDeclaredFeatures
    InPlacePodVerticalScalingSchedulerPreemption:
    - InPlacePodVerticalScaling
    KubeletAllocatedPodsEndpoint:
    - InPlacePodVerticalScaling
    MatchLabelKeysInPodTopologySpreadSelectorMerge:
    - MatchLabelKeysInPodTopologySpread
    NodeControllerLeaseCircuitBreaker:
    - AtomicFIFO
    PodGroupPreemptionPolicy:
    - GenericWorkload
    PodLevelResourceManagers:
    - PodLevelResources
    PodLevelResourcesFixDefaulting:
    - PodLevelResources
    PodLevelResourcesFixKubeletQOSClass:
    - PodLevelResources
    ProcMountType:
    - UserNamespacesSupport
    ResourceHealthStatus:
    - DynamicResourceAllocation
    ResourceHealthStatusMessage:
    - ResourceHealthStatus
    RestartAllContainersOnContainerExits:
    - ContainerRestartRules
    - NodeDeclaredFeatures
    ServiceAccountTokenNodeBinding:
    - ServiceAccountTokenNodeBindingValidation
    StaleControllerConsistencyDaemonSet:
    - AtomicFIFO
    StaleControllerConsistencyHPA:
    - AtomicFIFO
    StaleControllerConsistencyJob:
    - AtomicFIFO
    StaleControllerConsistencyReplicaSet:
    - AtomicFIFO
    StaleControllerConsistencyStatefulSet:
    - AtomicFIFO
    StorageVersionAPI:
    - APIServerIdentity
    TopologyAwareWorkloadScheduling:
    - GenericWorkload
    UnknownVersionInteroperabilityProxy:
    - APIServerIdentity
    UserNamespacesHostNetworkSupport:
    - NodeDeclaredFeatures
    - UserNamespacesSupport
    WindowsGracefulNodeShutdown:
    - GracefulNodeShutdown
    WorkloadWithJob:
    - GenericWorkload
kinds:
  duration:
    advice: a duration with its unit, such as 90s or 5m
    pattern: ^([-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+))$
  duration from 0:
    advice: a duration of 0 or more with its unit, such as 90s or 5m
    pattern: ^(\+?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+))$
  estimator:
    advice: binpacking
    pattern: ^(binpacking)$
  integer:
    advice: a whole number
    pattern: ^([-+]?[0-9]+)$
  integer from 0:
    advice: a whole number of 0 or more
    pattern: ^(\+?[0-9]+)$
  integer from 0 in any base:
    advice: a whole number of 0 or more
    pattern: ^(\+?([1-9][0-9_]*|0[0-7_]*|0[xXoObB][0-9a-fA-F_]+))$
  integer in any base:
    advice: a whole number
    pattern: ^([-+]?([1-9][0-9_]*|0[0-7_]*|0[xXoObB][0-9a-fA-F_]+))$
  log format:
    advice: text or json
    pattern: ^(text|json)$
  number:
    advice: a number
    pattern: ^([-+]?((([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)([eE][-+]?[0-9_]+)?|0[xX][0-9a-fA-F_.]+[pP][-+]?[0-9_]+)|(?i:inf|infinity)))$
  positive duration:
    advice: a duration above 0 with its unit, such as 90s or 5m
    pattern: ^(\+?(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))*[0.]*[1-9][0-9.]*(ns|us|µs|μs|ms|s|m|h)(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))*)$
  positive integer:
    advice: a whole number above 0
    pattern: ^(\+?0*[1-9][0-9]*)$
  range:
    advice: min:max as whole numbers, such as 0:100
    pattern: ^(\+?[0-9]+:\+?[0-9]+)$
  ratio:
    advice: a ratio from 0 to 1, such as 0.02
    pattern: ^(\+?(0+(\.[0-9]*)?|\.[0-9]+|0*1(\.0*)?|([0-9]+\.?[0-9]*|\.[0-9]+)[eE]-[0-9]+))$
  severity:
    advice: info, warning, error or fatal
    pattern: ^((?i:info|warning|error|fatal)|[-+]?[0-9]+)$
  switch:
    advice: true or false
    pattern: ^(1|t|T|TRUE|true|True|0|f|F|FALSE|false|False)$
removed:
  gce-expander-ephemeral-storage-support: leave it out, since disks always count towards
    the price
  lease-resource-name: use --leader-elect-resource-name
  max-empty-bulk-delete: use --max-scale-down-parallelism
  parallel-drain: leave it out, and use --max-drain-parallelism to say how many drains
    run at a time
