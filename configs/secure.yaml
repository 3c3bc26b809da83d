# yaml-language-server: $schema=geosync.schema.json
# Two clusters with TLS and authentication on every connection.
#
# The file holds no secret, only where each is kept. A relative path starts from
# this file's directory. Each host keeps its own credential at a path: on west's
# hosts, east/pulsar.token is the token with which west reads east's log.
# `geosync check` needs none of them.
clusters:
  east:
    store: zk:zk1.east.example:2281,zk2.east.example:2281,zk3.east.example:2281
    pulsar: pulsar+ssl://pulsar.east.example:6651
    admin: https://pulsar.east.example:8443
    gateway: geosync.east.example:2282
    api: https://geosync.east.example:7070
    security:
      # The log and the admin API.
      pulsar:
        tls: {caFile: ca.pem}
        token: {file: east/pulsar.token}
      # ZooKeeper. The digest's file holds user:password.
      store:
        tls: {caFile: ca.pem, certFile: east/sidecar.pem, keyFile: east/sidecar.key}
        digest: {file: east/zookeeper.digest}
      # With caFile, brokers must show a certificate. Any from that authority may
      # write, so use one that signs only for this cluster's brokers.
      gateway:
        tls: {caFile: east/brokers-ca.pem, certFile: east/sidecar.pem, keyFile: east/sidecar.key}
      # Commands and other sidecars need only caFile, which also vouches for alice below.
      api:
        tls: {caFile: ca.pem, certFile: east/sidecar.pem, keyFile: east/sidecar.key}

  west:
    store: zk:zk1.west.example:2281,zk2.west.example:2281,zk3.west.example:2281
    pulsar: pulsar+ssl://pulsar.west.example:6651
    admin: https://pulsar.west.example:8443
    gateway: geosync.west.example:2282
    api: https://geosync.west.example:7070
    security:
      # With no tls here, the brokers are verified by the system's authorities.
      pulsar:
        oauth2:
          issuerUrl: https://login.example
          audience: urn:pulsar:west
          clientId: geosync
          clientSecret: {env: WEST_CLIENT_SECRET}
      store:
        tls: {caFile: ca.pem, certFile: west/sidecar.pem, keyFile: west/sidecar.key}
        digest: {file: west/zookeeper.digest}
      gateway:
        tls: {caFile: west/brokers-ca.pem, certFile: west/sidecar.pem, keyFile: west/sidecar.key}
      api:
        tls: {caFile: ca.pem, certFile: west/sidecar.pem, keyFile: west/sidecar.key}

links:
  - east <-> west

# Who may read documents and change things, on every sidecar.
access:
  # export GEOSYNC_CERT_FILE=alice.pem GEOSYNC_KEY_FILE=alice.key
  - name: alice
    role: operator
    certificate: alice@example.com
  # export GEOSYNC_TOKEN=...
  # Make one with `openssl rand -hex 32`. The file may hold two while one replaces the other.
  - name: on-call
    role: operator
    token: {file: callers/on-call.token}
  - name: dashboard
    role: reader
    token: {file: callers/dashboard.token}
