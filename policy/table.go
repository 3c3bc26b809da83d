package policy

import "slices"

// The fields that list clusters.
const (
	TenantList      = "allowedClusters"
	ReplicationList = replication
	AllowedList     = allowed
)

// The fields of mirrored keys.
const (
	PropertiesField = "properties"
	ReplicatedField = "replicated"
	SentField       = "sent"
	VersionsField   = "versions"
	OrderField      = "order"
)

// The fields that a rule names.
const (
	replication   = "replication_clusters"
	allowed       = "allowed_clusters"
	authorization = "auth_policies"
	topicGrants   = "destination_auth"
	ttl           = "message_ttl_in_seconds"
	quotas        = "backlog_quota_map"
	retention     = "retention_policies"
	expiry        = "subscription_expiration_time_minutes"
	inactivity    = "inactive_topic_policies"
	persistence   = "persistence"
	resourceGroup = "resource_group_name"
	entryFilters  = "entryFilters"
	autoUpdate    = "is_allow_auto_update_schema"
	offload       = "offload_policies"
	offloadDriver = "managedLedgerOffloadDriver"
	partitions    = "partitions"
	deleted       = "deleted"
	autoCreation  = "autoTopicCreationOverride"
	peerClusters  = "peerClusterNames"
)

// newestLine is the last line of releases whose fields the table has.
var newestLine = Release{Major: 5}

// documents is all that geosync knows of Pulsar's fields. What is split is what one
// admin call sets. Stored cells name those units, so a change of split or unsetAs is
// a change of the record format.
var documents = map[Kind]*Field{
	Namespace: object(fields{
		authorization: object(fields{
			"namespace_auth":          mapOf(actions()).split(),
			topicGrants:               mapOf(mapOf(actions()).split().optional()).split(),
			"subscription_auth_roles": mapOf(names().optional()).split(),
		}).split().is(access | unbounded),
		replication: names().is(clusterList),
		allowed:     names().is(clusterList),
		"bundles":   object(fields{"boundaries": listOf(of(Text)), "numBundles": of(Int)}).is(incidental),
		deleted:     flag().is(local),
		"migrated":  flag().is(local).from(4, 0),

		ttl:        of(Count),
		expiry:     of(Count),
		quotas:     backlogQuotas(),
		retention:  retentionPolicies(),
		inactivity: inactivityPolicies(),

		"clusterDispatchRate":      rates(dispatchRate()),
		"replicatorDispatchRate":   rates(dispatchRate()),
		"subscriptionDispatchRate": rates(dispatchRate()),
		"topicDispatchRate":        rates(dispatchRate()),
		"clusterSubscribeRate":     rates(subscribeRate()),
		"publishMaxMessageRate":    rates(publishRate()),

		persistence:   persistencePolicies(),
		resourceGroup: of(Text),
		entryFilters:  object(fields{"entryFilterNames": of(Text)}),

		offload:                        offloadPolicies(),
		"offload_deletion_lag_ms":      of(Long),
		"offload_threshold":            of(Long).unsetAs("-1"),
		"offload_threshold_in_seconds": of(Long).unsetAs("-1"),

		autoUpdate: of(Flag),
		"is_allow_auto_update_schema_with_replicator": of(Flag).from(5, 0),
		"schema_validation_enforced":                  flag(),
		"schema_compatibility_strategy":               schemaStrategy().unsetAs(`"UNDEFINED"`),
		"schema_auto_update_compatibility_strategy": oneOf(
			"AutoUpdateDisabled", "Backward", "Forward", "Full", "AlwaysCompatible",
			"BackwardTransitive", "ForwardTransitive", "FullTransitive",
		),

		"max_consumers_per_subscription":        of(Count),
		"max_consumers_per_topic":               of(Count),
		"max_producers_per_topic":               of(Count),
		"max_subscriptions_per_topic":           of(Count),
		"max_topics_per_namespace":              of(Count),
		"max_unacked_messages_per_consumer":     of(Count),
		"max_unacked_messages_per_subscription": of(Count),

		"allowed_topic_property_keys_for_metrics": listOf(of(Text)).unordered().from(4, 2),
		"autoSubscriptionCreationOverride":        object(fields{"allowAutoSubscriptionCreation": of(Flag)}),
		autoCreation: object(fields{
			"allowAutoTopicCreation": of(Flag), "topicType": of(Text), "defaultNumPartitions": of(Int),
		}),
		"compaction_threshold":                 of(Long),
		"deduplicationEnabled":                 of(Flag),
		"deduplicationSnapshotIntervalSeconds": of(Int),
		"delayed_delivery_policies": object(fields{
			"tickTime": of(Long), "active": of(Flag), "maxDeliveryDelayInMillis": of(Long).unsetAs("0").from(4, 0),
		}),
		"dispatcherPauseOnAckStatePersistentEnabled": of(Flag).from(4, 0),
		"encryption_required":                        flag(),
		"latency_stats_sample_rate":                  mapOf(of(Int)).split().is(unbounded),
		"properties":                                 properties(),
		"scalableTopicAutoScalePolicy":               autoScalePolicy().from(5, 0),
		"subscription_auth_mode":                     oneOf("None", "Prefix").unsetAs(`"None"`),
		"subscription_types_enabled":                 subscriptionTypes(),
	}).split().shaped(),

	Tenant: object(fields{"adminRoles": names().is(access | unbounded), TenantList: names()}).split().shaped(),

	PartitionedTopic: object(fields{partitions: of(Int), "properties": properties(), deleted: flag().is(local)}).split().shaped(),

	ResourceGroup: object(fields{
		"publishRateInMsgs": of(Int), "publishRateInBytes": of(Long), "dispatchRateInMsgs": of(Int), "dispatchRateInBytes": of(Long),
	}).split().shaped(),

	ClusterRecord: clusterRecord().shaped(),

	TopicPolicies: topicPolicies().split().shaped(),

	PlainTopic:   object(fields{PropertiesField: properties()}).split().shaped(),
	OwnPolicies:  topicPolicies().split().shaped(),
	Subscription: object(fields{PropertiesField: properties(), ReplicatedField: flag(), SentField: flag()}).split().shaped(),
	// Both are keyed by a digest of the version, since its number differs between clusters.
	Schemas: object(fields{
		VersionsField: mapOf(object(fields{"type": of(Text), "data": of(Text), "properties": mapOf(of(Text))})).split().is(incidental),
		OrderField:    mapOf(of(Int)).split().is(incidental),
	}).split().shaped(),

	FailoverDecision: freeForm, // its one field is its one unit
}

// freeForm has entries of any name and form, as a cluster's isolation policies do.
var freeForm = mapOf(of(Anything)).split().shaped()

var failureDomain = object(fields{"brokers": listOf(of(Text))}).open().split().shaped()

func flag() *Field       { return of(Flag).unsetAs("false") }
func names() *Field      { return listOf(of(Text)).split() }
func properties() *Field { return mapOf(of(Text)).split().is(unbounded) }

func actions() *Field {
	return listOf(oneOf("produce", "consume", "functions", "sources", "sinks", "packages")).unordered()
}

func rates(rate fields) *Field { return mapOf(object(rate)).split().is(byCluster) }

func dispatchRate() fields {
	return fields{
		"dispatchThrottlingRateInMsg": of(Int), "dispatchThrottlingRateInByte": of(Long),
		"relativeToPublishRate": of(Flag), "ratePeriodInSecond": of(Int),
	}
}

func publishRate() fields {
	return fields{"publishThrottlingRateInMsg": of(Int), "publishThrottlingRateInByte": of(Long)}
}

func subscribeRate() fields {
	return fields{"subscribeThrottlingRatePerConsumer": of(Int), "ratePeriodInSecond": of(Int)}
}

func backlogQuotas() *Field {
	return mapOf(object(fields{
		"limit": of(Long), "limitSize": of(Long), "limitTime": of(Int),
		"policy": oneOf("producer_request_hold", "producer_exception", evicting),
	})).split()
}

func retentionPolicies() *Field {
	return object(fields{"retentionTimeInMinutes": of(Int), "retentionSizeInMB": of(Long)})
}

func inactivityPolicies() *Field {
	return object(fields{
		"inactiveTopicDeleteMode":    oneOf("delete_when_no_subscriptions", whenCaughtUp),
		"maxInactiveDurationSeconds": of(Int), "deleteWhileInactive": of(Flag),
	})
}

func persistencePolicies() *Field {
	return object(fields{
		"bookkeeperEnsemble": of(Count), "bookkeeperWriteQuorum": of(Count), "bookkeeperAckQuorum": of(Count),
		"managedLedgerMaxMarkDeleteRate": of(Real), "managedLedgerStorageClassName": of(Text).from(4, 0),
	})
}

func schemaStrategy() *Field {
	return oneOf("UNDEFINED", "ALWAYS_INCOMPATIBLE", "ALWAYS_COMPATIBLE", "BACKWARD", "FORWARD", "FULL",
		"BACKWARD_TRANSITIVE", "FORWARD_TRANSITIVE", "FULL_TRANSITIVE")
}

func subscriptionTypes() *Field {
	return listOf(oneOf("Exclusive", "Shared", "Failover", "Key_Shared")).unordered()
}

// with adds fields of one type and role.
func (f *Field) with(t Type, r role, names ...string) *Field {
	for _, name := range names {
		f.Fields[name] = of(t).is(r)
	}
	return f
}

// offloadPolicies has the driver, the location and the credentials as joint.
func offloadPolicies() *Field {
	return object(fields{
		"managedLedgerExtraConfigurations":   mapOf(of(Text)).is(joint),
		"managedLedgerOffloadReadThreads":    of(Int).unsetAs("2").from(4, 2),
		"managedLedgerOffloadedReadPriority": of(Text),
	}).
		with(Text, joint, offloadDriver, "offloadersDirectory",
			"managedLedgerOffloadBucket", "managedLedgerOffloadRegion", "managedLedgerOffloadServiceEndpoint",
			"s3ManagedLedgerOffloadBucket", "s3ManagedLedgerOffloadRegion", "s3ManagedLedgerOffloadServiceEndpoint",
			"s3ManagedLedgerOffloadCredentialId", "s3ManagedLedgerOffloadCredentialSecret",
			"s3ManagedLedgerOffloadRole", "s3ManagedLedgerOffloadRoleSessionName",
			"gcsManagedLedgerOffloadBucket", "gcsManagedLedgerOffloadRegion", "gcsManagedLedgerOffloadServiceAccountKeyFile",
			"fileSystemProfilePath", "fileSystemURI").
		with(Flag, joint, "s3Driver", "gcsDriver", "fileSystemDriver").
		with(Long, 0, "managedLedgerOffloadThresholdInBytes", "managedLedgerOffloadThresholdInSeconds", "managedLedgerOffloadDeletionLagInMillis").
		with(Int, 0, "managedLedgerOffloadMaxThreads", "managedLedgerOffloadPrefetchRounds",
			"managedLedgerOffloadMaxBlockSizeInBytes", "managedLedgerOffloadReadBufferSizeInBytes",
			"s3ManagedLedgerOffloadMaxBlockSizeInBytes", "s3ManagedLedgerOffloadReadBufferSizeInBytes",
			"gcsManagedLedgerOffloadMaxBlockSizeInBytes", "gcsManagedLedgerOffloadReadBufferSizeInBytes").
		open().split().optional().is(joint)
}

func autoScalePolicy() *Field {
	return object(fields{"enabled": of(Flag)}).
		with(Int, 0, "maxSegments", "minSegments", "maxDagDepth").
		with(Long, 0, "splitCooldownSeconds", "mergeCooldownSeconds", "rebucketCooldownSeconds", "mergeWindowSeconds",
			"splitBytesRateInThreshold", "splitBytesRateOutThreshold", "mergeBytesRateInThreshold", "mergeBytesRateOutThreshold").
		with(Real, 0, "splitMsgRateInThreshold", "splitMsgRateOutThreshold", "mergeMsgRateInThreshold", "mergeMsgRateOutThreshold",
			"splitVsRebucketMinMsgRateInThreshold")
}

// clusterRecord has the addresses and the credentials for them as joint.
func clusterRecord() *Field {
	return object(fields{
		peerClusters:                         listOf(of(Text)),
		"migrated":                           flag().is(local),
		"brokerClientSslFactoryPlugin":       of(Text).is(joint).from(4, 0),
		"brokerClientSslFactoryPluginParams": of(Text).is(joint).from(4, 0),
		"brokerClientTlsFactoryClassName":    of(Text).is(joint).from(5, 0),
		"brokerClientTlsFactoryConfig":       of(Text).is(joint).from(5, 0),
	}).
		with(Text, joint, "serviceUrl", "serviceUrlTls", "brokerServiceUrl", "brokerServiceUrlTls", "proxyServiceUrl",
			"proxyProtocol", "listenerName", "authenticationPlugin", "authenticationParameters",
			"brokerClientTlsTrustStoreType", "brokerClientTlsTrustStore", "brokerClientTlsTrustStorePassword",
			"brokerClientTlsKeyStoreType", "brokerClientTlsKeyStore", "brokerClientTlsKeyStorePassword",
			"brokerClientTrustCertsFilePath", "brokerClientKeyFilePath", "brokerClientCertificateFilePath").
		with(Flag, joint, "brokerClientTlsEnabled", "tlsAllowInsecureConnection", "brokerClientTlsEnabledWithKeyStore").
		open().split().is(joint)
}

var (
	clusterLists = documents[Namespace].namesOf(clusterList)
	rateLimits   = documents[Namespace].namesOf(byCluster)
	alwaysLocal  = func() map[Kind][]string {
		byKind := map[Kind][]string{}
		for kind, doc := range documents {
			byKind[kind] = slices.Clip(doc.namesOf(local))
		}
		return byKind
	}()
)

// NamespaceFields lists the top-level fields of a namespace's policies.
func NamespaceFields() []string { return documents[Namespace].Names() }

// RateLimits lists those of them that are keyed by cluster name.
func RateLimits() []string { return slices.Clone(rateLimits) }
