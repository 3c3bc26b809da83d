#!/bin/sh
# The user stays, since the operator's secrets may belong to its group.
set -e

if [ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
fi
