apiVersion: v2
name: geosync
description: Replicates the configuration of a cluster from Apache Pulsar's chart to its peers
type: application
# `make dist` sets both versions in the package.
version: 0.0.0
appVersion: v0.0.0
kubeVersion: ">=1.25.0-0"
keywords: [pulsar, replication, disaster-recovery]
