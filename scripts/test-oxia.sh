#!/usr/bin/env bash
# Runs tests on a real Oxia. ON_OXIA names the clusters that the lab puts on it.
#
#   scripts/test-oxia.sh [RELEASE...]     of Pulsar; 4.2.4 and 5.0.1 by default
set -euo pipefail
cd "$(dirname "$0")/.."

if ! command -v oxia > /dev/null; then
  echo "These tests need Oxia's server, as \`oxia\` on the PATH. Take it from https://github.com/oxia-db/oxia/releases, or build it as its README says." >&2
  exit 1
fi
if (($# == 0)); then
  set -- 4.2.4 5.0.1
fi

run() { # CLUSTERS PACKAGE TESTS
  echo "Pulsar $PULSAR_VERSION: $2, with ${1:-its own clusters} on Oxia"
  ON_OXIA=$1 go test -count 1 -vet off -timeout 30m -tags integration,slow,oxia "./integration/$2" -run "^($3)\$"
}

for release; do
  export PULSAR_VERSION=$release
  if [[ $release == 5.* ]]; then
    scripts/setup.sh java21
  fi
  go run ./integration/prepare
  run "" oxia 'Test.*'
  run west replication 'TestTwoClusters|TestEveryHold'
  run west faults TestFaults
  run east,west mirror TestTheMirror
  if [[ $release == "$1" ]]; then
    run west replication TestAccess
    run east,west mirror TestAnApplicationFailsOver
    run east logs 'TestLogs|TestLosses'
    run west,north rollout 'Test.*'
    run west dr TestFailoversAndDrills
  fi
done
