# scripts/dist.sh sets the variables.
name: geosync
version: ${DEB_VERSION}
version_schema: none
arch: ${ARCH}
section: net
priority: optional
maintainer: The geosync authors
license: Apache-2.0
description: |
  replicates Apache Pulsar's configuration store between clusters
  A sidecar that keeps the tenants, namespaces, policies and partitioned topics
  of several clusters in step, while each keeps its own ZooKeeper.
recommends: [ca-certificates]

scripts:
  postinstall: packaging/postinst.sh
  preremove: packaging/prerm.sh
  postremove: packaging/postrm.sh

contents:
  - src: ${STAGE}/out/geosync-linux-${ARCH}
    dst: /usr/bin/geosync
    expand: true
    file_info: {mode: 0755}

  - src: packaging/geosync.service
    dst: /usr/lib/systemd/system/geosync.service
    file_info: {mode: 0644}
  - src: packaging/geosync.sysusers
    dst: /usr/lib/sysusers.d/geosync.conf
    file_info: {mode: 0644}
  - src: packaging/geosync.default
    dst: /etc/default/geosync
    type: config
    file_info: {mode: 0600} # it may come to hold secrets, and only systemd reads it
  - dst: /etc/geosync
    type: dir
    file_info: {mode: 0755}

  - src: ${STAGE}/completion.bash
    dst: /usr/share/bash-completion/completions/geosync
    expand: true
    file_info: {mode: 0644}
  - src: ${STAGE}/completion.zsh
    dst: /usr/share/zsh/vendor-completions/_geosync
    expand: true
    file_info: {mode: 0644}
  - src: ${STAGE}/completion.fish
    dst: /usr/share/fish/vendor_completions.d/geosync.fish
    expand: true
    file_info: {mode: 0644}

  - src: ${STAGE}/configs
    dst: /usr/share/geosync
    type: tree
    expand: true
  - src: ${STAGE}/doc
    dst: /usr/share/doc/geosync
    type: tree
    expand: true
