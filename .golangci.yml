version: "2"

run:
  build-tags: [integration, slow, oxia]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
  settings:
    # The layers, from the top. Each rule keeps the layers below from importing one.
    depguard:
      rules:
        8-disaster-recovery:
          files: ["!$test", "!**/integration/**", "!**/cmd/geosync/**", "!**/internal/{sidecar,dr}/**"]
          deny: [{pkg: geosync/internal/dr, desc: only the commands and the sidecar lie above it}]
        7-operations:
          files: ["!$test", "!**/integration/**", "!**/cmd/geosync/**", "!**/internal/{sidecar,dr,ops}/**", "!**/synchronizer/sim/**"]
          deny: [{pkg: geosync/internal/ops, desc: it lies in a higher layer}]
        6-api:
          files: ["!$test", "!**/integration/**", "!**/cmd/geosync/**", "!**/internal/{sidecar,dr,ops,api}/**"]
          deny: [{pkg: geosync/internal/api, desc: it lies in a higher layer}]
        5-configuration:
          files: ["!$test", "!**/integration/**", "!**/cmd/geosync/**", "!**/internal/{sidecar,dr,ops,api}/**", "!**/configs/**"]
          deny: [{pkg: geosync/configs, desc: lower layers take options of their own}]
        4-replication:
          files: ["!$test", "${config-path}/{cluster,wal,compaction/backup}/**", "**/compaction/*.go", "**/internal/{pulsar,store,status}/**"]
          deny:
            - {pkg: geosync/synchronizer, desc: it lies in a higher layer}
            - {pkg: geosync/compaction/guard, desc: it lies in a higher layer}
            - {pkg: geosync/internal/topics, desc: it lies in a higher layer}
        3-adapters:
          list-mode: lax
          files: ["!$test", "**/wal/*.go", "**/internal/{store,status}/*.go"]
          allow: [geosync/policy, geosync/internal/bitset, geosync/internal/wait]
          deny: [{pkg: geosync/, desc: the interfaces know none of their adapters}]
        2-interfaces:
          list-mode: lax
          files: ["!$test", "${config-path}/policy/**"]
          allow: [geosync/policy]
          deny: [{pkg: geosync/, desc: policy lies below all else}]
        1-policy:
          list-mode: lax
          files: ["!$test", "**/internal/{atomicfile,bitset,display,filewatch,secret,strictjson,wait}/**"]
          allow: [geosync/internal/display, geosync/internal/secret, geosync/internal/wait]
          deny: [{pkg: geosync/, desc: helpers know nothing of the product}]
        pure-core:
          files: ["!$test", "**/synchronizer/core/**", "${config-path}/cluster/**"]
          deny:
            - {pkg: net, desc: the core does no I/O}
            - {pkg: os, desc: the core does no I/O}
            - {pkg: math/rand, desc: the core is deterministic}
            - {pkg: geosync/internal/pulsar, desc: the core asks by effects}
            - {pkg: geosync/internal/store/, desc: the core knows the store's interface alone}
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [errcheck]
        text: "Close` is not checked"

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
