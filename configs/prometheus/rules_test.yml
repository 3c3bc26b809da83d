# In each test, east has the fault and the other series come close to it. No alert may
# fire before its time, and then just the one.
rule_files: [rules.yml]
evaluation_interval: 1m
tests:
  - name: records behind
    interval: 1m
    input_series:
      - {series: 'geosync_log_sequence{cluster="west", instance="west-0"}', values: 10+5x3}
      - {series: 'geosync_log_sequence{cluster="west", instance="west-1"}', values: 9x3}
      - {series: 'geosync_link_sequence{cluster="east", from="west", to="east"}', values: 10x3}
      - {series: 'geosync_link_sequence{cluster="dr", from="west", to="dr"}', values: 11+5x3}
    promql_expr_test:
      - expr: link:geosync_records_behind:max
        eval_time: 2m
        exp_samples:
          - {labels: 'link:geosync_records_behind:max{cluster="east", from="west", to="east"}', value: 10}
          - {labels: 'link:geosync_records_behind:max{cluster="dr", from="west", to="dr"}', value: 0}

  - name: GeosyncClusterDown
    interval: 1m
    input_series:
      - {series: 'up{job="geosync", cluster="east", instance="east-0"}', values: 0x120}
      - {series: 'up{job="geosync", cluster="west", instance="west-0"}', values: 1 0 1x118}
      - {series: 'up{job="geosync", cluster="dr", instance="dr-0"}', values: 1x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 1m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="GeosyncClusterDown", alertstate="firing", severity="critical", cluster="east"}', value: 1}

  - name: GeosyncSidecarDown
    interval: 1m
    input_series:
      - {series: 'up{job="geosync", cluster="east", instance="east-0"}', values: 0x120}
      - {series: 'up{job="geosync", cluster="east", instance="east-1"}', values: 1x120}
      - {series: 'up{job="geosync", cluster="west", instance="west-0"}', values: 1 0 1x118}
      - {series: 'up{job="geosync", cluster="west", instance="west-1"}', values: 1x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncSidecarDown", alertstate="firing", severity="warning", cluster="east", instance="east-0", job="geosync"}', value: 1}

  - name: GeosyncNoLeader
    interval: 1m
    input_series:
      - {series: 'geosync_leader{job="geosync", cluster="east", instance="east-0"}', values: 0x120}
      - {series: 'geosync_leader{job="geosync", cluster="west", instance="west-0"}', values: 1x5 0x115}
      - {series: 'geosync_leader{job="geosync", cluster="west", instance="west-1"}', values: 0x6 1x114}
      - {series: 'geosync_leader{job="geosync", cluster="dr", instance="dr-0"}', values: 0x120}
      - {series: 'geosync_bypass{job="geosync", cluster="dr", instance="dr-0"}', values: 1x10}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 1m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="GeosyncNoLeader", alertstate="firing", severity="critical", cluster="east"}', value: 1}

  - name: GeosyncNotReady
    interval: 1m
    input_series:
      - {series: 'geosync_ready{job="geosync", cluster="east", instance="east-0"}', values: 0x120}
      - {series: 'geosync_leader{job="geosync", cluster="east", instance="east-1"}', values: 1x120}
      - {series: 'geosync_ready{job="geosync", cluster="west", instance="west-0"}', values: 1 0 1x118}
      - {series: 'geosync_leader{job="geosync", cluster="west", instance="west-0"}', values: 1x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 1m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="GeosyncNotReady", alertstate="firing", severity="critical", cluster="east", instance="east-0", job="geosync"}', value: 1}

  - name: GeosyncLeaderFlapping
    interval: 1m
    input_series:
      - {series: 'geosync_terms_total{job="geosync", cluster="east", instance="east-0"}', values: 0+1x120}
      - {series: 'geosync_terms_total{job="geosync", cluster="west", instance="west-0"}', values: 1 1 2 2 3x116}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="GeosyncLeaderFlapping", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncBypassOn
    interval: 1m
    input_series:
      - {series: 'geosync_bypass{job="geosync", cluster="east", instance="east-0"}', values: 1x120}
      - {series: 'geosync_bypass{job="geosync", cluster="west", instance="west-0"}', values: 1x10 0x110}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 14m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="GeosyncBypassOn", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncReloadFailed
    interval: 1m
    input_series:
      - {series: 'geosync_config_last_reload_successful{job="geosync", cluster="east", instance="east-0"}', values: 0x120}
      - {series: 'geosync_config_last_reload_successful{job="geosync", cluster="west", instance="west-0"}', values: 1 0 1x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncReloadFailed", alertstate="firing", severity="warning", cluster="east", instance="east-0", job="geosync"}', value: 1}

  - name: GeosyncWarns
    interval: 1m
    input_series:
      - {series: 'geosync_warnings{job="geosync", cluster="east", instance="east-0"}', values: 1x120}
      - {series: 'geosync_warnings{job="geosync", cluster="west", instance="west-0"}', values: 2x10 0x109}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 29m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GeosyncWarns", alertstate="firing", severity="warning", cluster="east", instance="east-0", job="geosync"}', value: 1}

  - name: GeosyncClusterLabelMissing
    interval: 1m
    input_series:
      - {series: 'geosync_leader{job="geosync", instance="east-0"}', values: 1x120}
      - {series: 'geosync_leader{job="geosync", cluster="west", instance="west-0"}', values: 1x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncClusterLabelMissing", alertstate="firing", severity="warning", instance="east-0", job="geosync"}', value: 1}

  - name: GeosyncWritesFailing
    interval: 1m
    input_series:
      - {series: 'geosync_gateway_writes_total{job="geosync", cluster="east", instance="east-0", outcome="refused"}', values: 0+1x120}
      - {series: 'geosync_gateway_writes_total{job="geosync", cluster="west", instance="west-0", outcome="doomed"}', values: 0+50x120}
      - {series: 'geosync_gateway_writes_total{job="geosync", cluster="west", instance="west-0", outcome="in_doubt"}', values: 0 1x119}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="GeosyncWritesFailing", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncWritesSlow
    interval: 1m
    input_series:
      - {series: 'geosync_gateway_write_duration_seconds_bucket{job="geosync", cluster="east", instance="east-0", le="0.512"}', values: 0x120}
      - {series: 'geosync_gateway_write_duration_seconds_bucket{job="geosync", cluster="east", instance="east-0", le="2.048"}', values: 0+10x120}
      - {series: 'geosync_gateway_write_duration_seconds_bucket{job="geosync", cluster="east", instance="east-0", le="+Inf"}', values: 0+10x120}
      - {series: 'geosync_gateway_write_duration_seconds_bucket{job="geosync", cluster="west", instance="west-0", le="0.512"}', values: 0+10x120}
      - {series: 'geosync_gateway_write_duration_seconds_bucket{job="geosync", cluster="west", instance="west-0", le="2.048"}', values: 0+10x120}
      - {series: 'geosync_gateway_write_duration_seconds_bucket{job="geosync", cluster="west", instance="west-0", le="+Inf"}', values: 0+10x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 14m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="GeosyncWritesSlow", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncBrokerWithoutWatch
    interval: 1m
    input_series:
      - {series: 'geosync_gateway_brokers_without_watch{job="geosync", cluster="east", instance="east-0"}', values: 2x120}
      - {series: 'geosync_gateway_brokers_without_watch{job="geosync", cluster="west", instance="west-0"}', values: 0x120}
      - {series: 'geosync_gateway_brokers_without_watch{job="geosync", cluster="dr", instance="dr-0"}', values: 0 1 0x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 1m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="GeosyncBrokerWithoutWatch", alertstate="firing", severity="critical", cluster="east", instance="east-0", job="geosync"}', value: 1}

  - name: GeosyncBrokerStale
    interval: 1m
    input_series:
      - {series: 'geosync_stale_brokers{job="geosync", cluster="east", instance="east-0"}', values: 2x120}
      - {series: 'geosync_stale_brokers{job="geosync", cluster="west", instance="west-0"}', values: 0x120}
      - {series: 'geosync_stale_brokers{job="geosync", cluster="dr", instance="dr-0"}', values: 0 1 0x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 1m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="GeosyncBrokerStale", alertstate="firing", severity="critical", cluster="east", instance="east-0", job="geosync"}', value: 1}

  - name: GeosyncPeerOutOfSync
    interval: 1m
    input_series:
      - {series: 'geosync_peer_in_sync{job="geosync", cluster="east", instance="east-0", peer="dr"}', values: 0x120}
      - {series: 'geosync_peer_in_sync{job="geosync", cluster="east", instance="east-0", peer="west"}', values: 1 0 1x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncPeerOutOfSync", alertstate="firing", severity="warning", cluster="east", peer="dr"}', value: 1}

  - name: GeosyncDrift
    interval: 1m
    input_series:
      - {series: 'geosync_drift_total{job="geosync", cluster="east", instance="east-0", change="edit"}', values: 0 1x119}
      - {series: 'geosync_gateway_sessions{job="geosync", cluster="east", instance="east-0"}', values: 1x120}
      - {series: 'geosync_drift_total{job="geosync", cluster="west", instance="west-0", change="edit"}', values: 0+5x120}
      - {series: 'geosync_drift_total{job="geosync", cluster="dr", instance="dr-0", change="create"}', values: 0 900x119}
      - {series: 'geosync_gateway_sessions{job="geosync", cluster="dr", instance="dr-0"}', values: 1x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncDrift", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncLinkDown
    interval: 1m
    input_series:
      - {series: 'geosync_link_state{job="geosync", cluster="east", instance="east-0", from="west", to="east", state="down"}', values: 1x2 stale}
      - {series: 'geosync_link_state{job="geosync", cluster="east", instance="east-1", from="west", to="east", state="connecting"}', values: _x3 1x117}
      - {series: 'geosync_link_state{job="geosync", cluster="east", instance="east-0", from="dr", to="east", state="down"}', values: 0 1 0x118}
      - {series: 'geosync_link_state{job="geosync", cluster="east", instance="east-0", from="edge", to="east", state="catching-up"}', values: 1x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncLinkDown", alertstate="firing", severity="critical", cluster="east", from="west", to="east"}', value: 1}

  - name: GeosyncLinkStopped
    interval: 1m
    input_series:
      - {series: 'geosync_link_state{job="geosync", cluster="east", instance="east-0", from="west", to="east", state="stopped"}', values: 1x120}
      - {series: 'geosync_link_state{job="geosync", cluster="east", instance="east-0", from="dr", to="east", state="stopped"}', values: 0x120}
      - {series: 'geosync_link_state{job="geosync", cluster="east", instance="east-0", from="dr", to="east", state="up"}', values: 1x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 1m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="GeosyncLinkStopped", alertstate="firing", severity="critical", cluster="east", from="west", to="east"}', value: 1}

  - name: GeosyncLinkPaused
    interval: 1m
    input_series:
      - {series: 'geosync_link_state{job="geosync", cluster="east", instance="east-0", from="west", to="east", state="paused"}', values: 1x120}
      - {series: 'geosync_link_state{job="geosync", cluster="east", instance="east-0", from="dr", to="east", state="paused"}', values: 1x45 0x75}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 59m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="GeosyncLinkPaused", alertstate="firing", severity="warning", cluster="east", from="west", to="east"}', value: 1}

  - name: GeosyncLinkLagging
    interval: 1m
    input_series:
      - {series: 'geosync_link_lag_seconds{job="geosync", cluster="east", instance="east-0", from="west", to="east"}', values: 90+60x120}
      - {series: 'geosync_link_up{job="geosync", cluster="east", instance="east-0", from="west", to="east"}', values: 1x120}
      - {series: 'geosync_link_lag_seconds{job="geosync", cluster="east", instance="east-0", from="dr", to="east"}', values: 5x120}
      - {series: 'geosync_link_up{job="geosync", cluster="east", instance="east-0", from="dr", to="east"}', values: 1x120}
      - {series: 'geosync_link_lag_seconds{job="geosync", cluster="east", instance="east-0", from="edge", to="east"}', values: 900x120}
      - {series: 'geosync_link_up{job="geosync", cluster="east", instance="east-0", from="edge", to="east"}', values: 0x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncLinkLagging", alertstate="firing", severity="warning", cluster="east", from="west", to="east"}', value: 1}

  - name: GeosyncStoresDiffer
    interval: 1m
    input_series:
      - {series: 'geosync_link_differences{job="geosync", cluster="east", instance="east-0", from="west", to="east"}', values: 1x120}
      - {series: 'geosync_link_up{job="geosync", cluster="east", instance="east-0", from="west", to="east"}', values: 1x120}
      - {series: 'geosync_link_differences{job="geosync", cluster="east", instance="east-0", from="dr", to="east"}', values: 1x6 0x114}
      - {series: 'geosync_link_up{job="geosync", cluster="east", instance="east-0", from="dr", to="east"}', values: 1x120}
      - {series: 'geosync_link_differences{job="geosync", cluster="east", instance="east-0", from="edge", to="east"}', values: 1x120}
      - {series: 'geosync_link_up{job="geosync", cluster="east", instance="east-0", from="edge", to="east"}', values: 0x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 14m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="GeosyncStoresDiffer", alertstate="firing", severity="critical", cluster="east", from="west", to="east"}', value: 1}

  - name: GeosyncNotVerified
    interval: 1m
    input_series:
      - {series: 'geosync_link_up{job="geosync", cluster="east", instance="east-0", from="west", to="east"}', values: 1x120}
      - {series: 'geosync_link_up{job="geosync", cluster="east", instance="east-0", from="dr", to="east"}', values: 1x120}
      - {series: 'geosync_link_last_verified_timestamp_seconds{job="geosync", cluster="east", instance="east-0", from="dr", to="east"}', values: 0+60x120}
      - {series: 'geosync_link_up{job="geosync", cluster="east", instance="east-0", from="edge", to="east"}', values: 0x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 44m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 55m
        exp_samples:
          - {labels: '{alertname="GeosyncNotVerified", alertstate="firing", severity="warning", cluster="east", from="west", to="east"}', value: 1}

  - name: GeosyncHoldsWaiting
    interval: 1m
    input_series:
      - {series: 'geosync_holds{job="geosync", cluster="east", instance="east-0"}', values: 1x120}
      - {series: 'geosync_holds{job="geosync", cluster="west", instance="west-0"}', values: 3x20 0x100}
      - {series: 'geosync_conflicts{job="geosync", cluster="west", instance="west-0"}', values: 0+1x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 29m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GeosyncHoldsWaiting", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncKeysStuck
    interval: 1m
    input_series:
      - {series: 'geosync_problems{job="geosync", cluster="east", instance="east-0"}', values: 2x120}
      - {series: 'geosync_problems{job="geosync", cluster="west", instance="west-0"}', values: 0x120}
      - {series: 'geosync_problems{job="geosync", cluster="dr", instance="dr-0"}', values: 0 1 0x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GeosyncKeysStuck", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncReconcilerFailing
    interval: 1m
    input_series:
      - {series: 'geosync_reconcile_failing_keys{job="geosync", cluster="east", instance="east-0"}', values: 2x120}
      - {series: 'geosync_reconcile_failing_keys{job="geosync", cluster="west", instance="west-0"}', values: 0x120}
      - {series: 'geosync_reconcile_failing_keys{job="geosync", cluster="dr", instance="dr-0"}', values: 0 1 0x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 14m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="GeosyncReconcilerFailing", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncUnfitNamespaces
    interval: 1m
    input_series:
      - {series: 'geosync_unfit_namespaces{job="geosync", cluster="east", instance="east-0"}', values: 2x120}
      - {series: 'geosync_unfit_namespaces{job="geosync", cluster="west", instance="west-0"}', values: 0x120}
      - {series: 'geosync_unfit_namespaces{job="geosync", cluster="dr", instance="dr-0"}', values: 0 1 0x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 29m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="GeosyncUnfitNamespaces", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncLogAtRisk
    interval: 1m
    input_series:
      - {series: 'geosync_log_findings{job="geosync", cluster="east", instance="east-0"}', values: 2x120}
      - {series: 'geosync_log_findings{job="geosync", cluster="west", instance="west-0"}', values: 0x120}
      - {series: 'geosync_log_findings{job="geosync", cluster="dr", instance="dr-0"}', values: 0 1 0x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GeosyncLogAtRisk", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncCompactionOverdue
    interval: 1m
    input_series:
      - {series: 'geosync_log_compaction_age_seconds{job="geosync", cluster="east", instance="east-0"}', values: 90000+60x120}
      - {series: 'geosync_log_superseded_messages{job="geosync", cluster="east", instance="east-0"}', values: 1x120}
      - {series: 'geosync_log_compaction_age_seconds{job="geosync", cluster="west", instance="west-0"}', values: 90000+60x120}
      - {series: 'geosync_log_superseded_messages{job="geosync", cluster="west", instance="west-0"}', values: 0x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 59m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="GeosyncCompactionOverdue", alertstate="firing", severity="warning", cluster="east"}', value: 1}

  - name: GeosyncFailedOver
    interval: 1m
    input_series:
      - {series: 'geosync_failover_active{job="geosync", cluster="east", instance="east-0", group="orders"}', values: 1x120}
      - {series: 'geosync_failover_active{job="geosync", cluster="east", instance="east-0", group="shop"}', values: 0x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 0m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="GeosyncFailedOver", alertstate="firing", severity="warning", group="orders"}', value: 1}

  - name: GeosyncNotReadyForFailover
    interval: 1m
    input_series:
      - {series: 'geosync_failover_ready{job="geosync", cluster="west", instance="west-0", group="orders"}', values: 0x120}
      - {series: 'geosync_failover_ready{job="geosync", cluster="west", instance="west-0", group="shop"}', values: 1 0 1x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="GeosyncNotReadyForFailover", alertstate="firing", severity="warning", cluster="west", instance="west-0", job="geosync", group="orders"}', value: 1}

  - name: GeosyncFailoverUnknown
    interval: 1m
    input_series:
      - {series: 'geosync_failover_known{job="geosync", cluster="east", instance="east-0", group="orders"}', values: 0x120}
      - {series: 'geosync_failover_known{job="geosync", cluster="east", instance="east-0", group="shop"}', values: 1 0 1x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncFailoverUnknown", alertstate="firing", severity="critical", cluster="east", instance="east-0", job="geosync", group="orders"}', value: 1}

  - name: GeosyncVotedDown
    interval: 1m
    input_series:
      - {series: 'geosync_failover_down_votes{job="geosync", cluster="east", instance="east-0", group="orders"}', values: 1x120}
      - {series: 'geosync_failover_down_votes{job="geosync", cluster="east", instance="east-0", group="shop"}', values: 0 1 0x118}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncVotedDown", alertstate="firing", severity="warning", group="orders"}', value: 1}

  - name: GeosyncFailoverOverruled
    interval: 1m
    input_series:
      - {series: 'geosync_failover_overruled_decisions{job="geosync", cluster="east", instance="east-0", group="orders"}', values: 1x120}
      - {series: 'geosync_failover_overruled_decisions{job="geosync", cluster="east", instance="east-0", group="shop"}', values: 0x120}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 4m, exp_samples: []}
      - expr: max_over_time(ALERTS{alertstate="firing"}[2h])
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="GeosyncFailoverOverruled", alertstate="firing", severity="warning", group="orders"}', value: 1}
