#!/bin/sh
# Starts and restarts nothing: a new sidecar has no file yet, and an upgrade goes one sidecar at a time.
set -e

# DPKG_ROOT is set when dpkg installs into another root than this machine's.
if [ "$1" = configure ] && command -v systemd-sysusers > /dev/null; then
  systemd-sysusers ${DPKG_ROOT:+"--root=$DPKG_ROOT"} geosync.conf
fi
if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi
