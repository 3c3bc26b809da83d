# Prometheus rules for geosync. They need job="geosync" and a cluster label on each
# target, as prometheus.yml gives. Test them with: promtool test rules rules_test.yml
groups:
  - name: geosync-records
    rules:
      # Unlike geosync_link_lag_records, this counts what a link has yet to read, so it
      # grows while the link is down. The two ends are scraped at different moments.
      - record: link:geosync_records_behind:max
        expr: >-
          clamp_min(
            max by (from) (label_replace(geosync_log_sequence, "from", "$1", "cluster", "(.+)"))
            - on (from) group_right () max by (cluster, from, to) (geosync_link_sequence),
          0)

  - name: geosync-sidecars
    rules:
      - alert: GeosyncClusterDown
        expr: max by (cluster) (up{job="geosync"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No sidecar of {{ $labels.cluster }} answers."
          runbook_url: docs/alerts.md#geosyncclusterdown
      - alert: GeosyncSidecarDown
        expr: up{job="geosync"} == 0 and on (cluster) max by (cluster) (up{job="geosync"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Sidecar {{ $labels.instance }} of {{ $labels.cluster }} does not answer."
          runbook_url: docs/alerts.md#geosyncsidecardown
      - alert: GeosyncNoLeader
        expr: max by (cluster) (geosync_leader) == 0 unless max by (cluster) (geosync_bypass) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.cluster }} has no leader."
          runbook_url: docs/alerts.md#geosyncnoleader
      - alert: GeosyncNotReady
        expr: geosync_ready == 0 and on (cluster) max by (cluster) (geosync_leader) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Sidecar {{ $labels.instance }} of {{ $labels.cluster }} takes no writes."
          runbook_url: docs/alerts.md#geosyncnotready
      - alert: GeosyncLeaderFlapping
        expr: sum by (cluster) (increase(geosync_terms_total[15m])) > 4
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The leader of {{ $labels.cluster }} keeps changing."
          runbook_url: docs/alerts.md#geosyncleaderflapping
      - alert: GeosyncBypassOn
        expr: max by (cluster) (geosync_bypass) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} bypasses its log."
          runbook_url: docs/alerts.md#geosyncbypasson
      - alert: GeosyncReloadFailed
        expr: geosync_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Sidecar {{ $labels.instance }} of {{ $labels.cluster }} refused its configuration."
          runbook_url: docs/alerts.md#geosyncreloadfailed
      - alert: GeosyncWarns
        expr: geosync_warnings > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Sidecar {{ $labels.instance }} of {{ $labels.cluster }} has a warning that does not pass."
          runbook_url: docs/alerts.md#geosyncwarns
      - alert: GeosyncClusterLabelMissing
        expr: geosync_leader{cluster=""}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Sidecar {{ $labels.instance }} is scraped without a cluster label."
          runbook_url: docs/alerts.md#geosyncclusterlabelmissing

  - name: geosync-writes
    rules:
      - alert: GeosyncWritesFailing
        expr: sum by (cluster) (increase(geosync_gateway_writes_total{outcome=~"refused|in_doubt"}[15m])) > 2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Writes on {{ $labels.cluster }} are refused or in doubt."
          runbook_url: docs/alerts.md#geosyncwritesfailing
      - alert: GeosyncWritesSlow
        expr: histogram_quantile(0.99, sum by (cluster, le) (rate(geosync_gateway_write_duration_seconds_bucket[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Writes on {{ $labels.cluster }} are slow."
          runbook_url: docs/alerts.md#geosyncwritesslow
      - alert: GeosyncBrokerWithoutWatch
        expr: geosync_gateway_brokers_without_watch > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A broker of {{ $labels.cluster }} has lost its watch, and needs a restart."
          runbook_url: docs/alerts.md#geosyncbrokerwithoutwatch
      - alert: GeosyncBrokerStale
        expr: geosync_stale_brokers > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "A broker of {{ $labels.cluster }} may serve stale configuration."
          runbook_url: docs/alerts.md#geosyncbrokerstale
      - alert: GeosyncPeerOutOfSync
        expr: min by (cluster, peer) (geosync_peer_in_sync) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.peer }} is out of sync for the write concerns of {{ $labels.cluster }}."
          runbook_url: docs/alerts.md#geosyncpeeroutofsync
      - alert: GeosyncDrift
        expr: >-
          sum by (cluster) (increase(geosync_drift_total{change!="create"}[30m])) > 0
          and max by (cluster) (geosync_gateway_sessions) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Something writes straight to the store of {{ $labels.cluster }}."
          runbook_url: docs/alerts.md#geosyncdrift

  - name: geosync-links
    rules:
      - alert: GeosyncLinkDown
        expr: max by (cluster, from, to) (geosync_link_state{state=~"down|connecting"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Link {{ $labels.from }}:{{ $labels.to }} is down."
          runbook_url: docs/alerts.md#geosynclinkdown
      - alert: GeosyncLinkStopped
        expr: max by (cluster, from, to) (geosync_link_state{state="stopped"}) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Link {{ $labels.from }}:{{ $labels.to }} has stopped."
          runbook_url: docs/alerts.md#geosynclinkstopped
      - alert: GeosyncLinkPaused
        expr: max by (cluster, from, to) (geosync_link_state{state="paused"}) == 1
        for: 60m
        labels: {severity: warning}
        annotations:
          summary: "Link {{ $labels.from }}:{{ $labels.to }} is still paused."
          runbook_url: docs/alerts.md#geosynclinkpaused
      - alert: GeosyncLinkLagging
        expr: max by (cluster, from, to) (geosync_link_lag_seconds and geosync_link_up == 1) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Link {{ $labels.from }}:{{ $labels.to }} is more than a minute behind."
          runbook_url: docs/alerts.md#geosynclinklagging
      - alert: GeosyncStoresDiffer
        expr: max by (cluster, from, to) (geosync_link_differences and geosync_link_up == 1) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.from }} and {{ $labels.to }} differ."
          runbook_url: docs/alerts.md#geosyncstoresdiffer
      - alert: GeosyncNotVerified
        expr: >-
          max by (cluster, from, to) (geosync_link_up) == 1
          unless time() - max by (cluster, from, to) (geosync_link_last_verified_timestamp_seconds) < 900
        for: 45m
        labels: {severity: warning}
        annotations:
          summary: "Link {{ $labels.from }}:{{ $labels.to }} has no recent proof of equality."
          runbook_url: docs/alerts.md#geosyncnotverified

  - name: geosync-keys
    rules:
      - alert: GeosyncHoldsWaiting
        expr: max by (cluster) (geosync_holds) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Changes wait for a decision on {{ $labels.cluster }}."
          runbook_url: docs/alerts.md#geosyncholdswaiting
      - alert: GeosyncKeysStuck
        expr: max by (cluster) (geosync_problems) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Keys cannot be applied or logged on {{ $labels.cluster }}."
          runbook_url: docs/alerts.md#geosynckeysstuck
      - alert: GeosyncReconcilerFailing
        expr: max by (cluster) (geosync_reconcile_failing_keys) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Topics on {{ $labels.cluster }} do not follow their configuration."
          runbook_url: docs/alerts.md#geosyncreconcilerfailing
      - alert: GeosyncUnfitNamespaces
        expr: max by (cluster) (geosync_unfit_namespaces) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Namespaces on {{ $labels.cluster }} have unfit policies."
          runbook_url: docs/alerts.md#geosyncunfitnamespaces

  - name: geosync-log
    rules:
      - alert: GeosyncLogAtRisk
        expr: max by (cluster) (geosync_log_findings) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The log of {{ $labels.cluster }} has a fault that its leader cannot repair."
          runbook_url: docs/alerts.md#geosynclogatrisk
      - alert: GeosyncCompactionOverdue
        expr: max by (cluster) (geosync_log_compaction_age_seconds and geosync_log_superseded_messages > 0) > 86400
        for: 60m
        labels: {severity: warning}
        annotations:
          summary: "The log of {{ $labels.cluster }} is not being compacted."
          runbook_url: docs/alerts.md#geosynccompactionoverdue

  - name: geosync-failover
    rules:
      - alert: GeosyncFailedOver
        expr: max by (group) (geosync_failover_active) == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The clients of {{ $labels.group }} have failed over."
          runbook_url: docs/alerts.md#geosyncfailedover
      - alert: GeosyncNotReadyForFailover
        expr: geosync_failover_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} could not serve the clients of {{ $labels.group }}."
          runbook_url: docs/alerts.md#geosyncnotreadyforfailover
      - alert: GeosyncFailoverUnknown
        expr: geosync_failover_known == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Sidecar {{ $labels.instance }} cannot tell the clients of {{ $labels.group }} where to go."
          runbook_url: docs/alerts.md#geosyncfailoverunknown
      - alert: GeosyncVotedDown
        expr: max by (group) (geosync_failover_down_votes) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The cluster that serves {{ $labels.group }} is voted down."
          runbook_url: docs/alerts.md#geosyncvoteddown
      - alert: GeosyncFailoverOverruled
        expr: max by (group) (geosync_failover_overruled_decisions) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clients of {{ $labels.group }} may have used two clusters."
          runbook_url: docs/alerts.md#geosyncfailoveroverruled
