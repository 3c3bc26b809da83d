#!/usr/bin/env bash
# Runs the core tests on each release of Pulsar, and prints a Markdown table of the results.
#
#   scripts/compat.sh [RELEASE...]     every supported release by default
#
# Progress goes to standard error, and the tests' output to bin/compat. The exit status is 1 if any test failed.
set -euo pipefail
cd "$(dirname "$0")/.."

logs=bin/compat
packages=(replication gateway logs dr mirror)

# COLUMN:PACKAGE:STEP... A package's steps share its clusters, and so its one run.
columns=(
  "Replication:replication:TestTwoClusters/every_kind_from_east TestTwoClusters/every_kind_from_west TestTwoClusters/edits_across_a_cut_link_merge"
  "Gateway:gateway:TestRealSidecars/same_as_ZooKeeper TestRealSidecars/rolling_restart_fails_no_admin_call"
  "Holds:replication:TestTwoClusters/leaving_the_cluster_list_is_held TestTwoClusters/a_delete_waits_only_for_topics"
  "Compaction and catch-up:logs:TestLogs/doctor_names_a_missing_cluster_record TestLogs/a_new_peer_catches_up_from_the_compacted_log TestLogs/a_peer_is_away_across_a_delete_and_a_compaction TestLogs/a_compaction_drops_keys_while_a_peer_is_away"
  "Failover:dr:TestFailoversAndDrills/check_names_each_blocker_and_leaves_no_topic TestFailoversAndDrills/a_collected_partition_blocks_only_where_clients_fail TestFailoversAndDrills/only_east's_broker_dies"
  "Mirror:mirror:TestAnApplicationFailsOver/it_goes_on_at_west TestAnApplicationFailsOver/it_fails_back TestTheMirror/every_kind_follows TestTheMirror/every_policy_follows,_both_ways"
)

# pattern prints the -run flag that chooses a package's steps.
pattern() { # PACKAGE
  local column package steps step choices=""
  for column in "${columns[@]}"; do
    IFS=: read -r _ package steps <<< "$column"
    if [[ $package == "$1" ]]; then
      for step in $steps; do choices+="|^${step%/*}\$/^${step#*/}\$"; done
    fi
  done
  echo "${choices#|}"
}

# passed wants each step by name, since go test is content when a pattern matches nothing.
passed() { # LOG STEPS
  local step
  grep -q '^ok ' "$1" || return 1
  for step in $2; do
    grep -qF -- "--- PASS: $step (" "$1" || return 1
  done
}

if (($# == 0)); then
  set -- 3.0.7 4.0.7 4.2.4 5.0.1
fi
mkdir -p "$logs"

table="| Pulsar |" rule="|---|" status=0
for column in "${columns[@]}"; do
  table+=" ${column%%:*} |" rule+="---|"
done
table+=$'\n'$rule

for release; do
  if [[ $release == 5.* ]]; then
    scripts/setup.sh java21 >&2 || true # the release then fails, and says why
  fi
  PULSAR_VERSION=$release go run ./integration/prepare >&2 || true # without it, the tests are slower or fail
  for package in "${packages[@]}"; do
    log=$logs/$release-$package.log
    PULSAR_VERSION=$release go test -count 1 -v -timeout 20m -tags integration,slow \
      "./integration/$package" -run "$(pattern "$package")" > "$log" 2>&1 || true
    echo "Pulsar $release: $(grep -E '^(ok |FAIL.)' "$log" | tail -n 1)" >&2
  done
  table+=$'\n'"| $release |"
  for column in "${columns[@]}"; do
    IFS=: read -r name package steps <<< "$column"
    log=$logs/$release-$package.log
    if passed "$log" "$steps"; then
      table+=" pass |"
    else
      table+=" **fail** |" status=1
      echo "$name failed on Pulsar $release: see $log" >&2
    fi
  done
done

echo "$table"
exit "$status"
