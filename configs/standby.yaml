# yaml-language-server: $schema=geosync.schema.json
# Two active clusters with two sidecars each, and a standby cluster that
# receives part of their configuration and sends nothing back.
#
#   geosync run --config standby.yaml --cluster east --replica 0
#   geosync run --config standby.yaml --cluster east --replica 1
clusters:
  east:
    store: zk:zk1.east.example:2181,zk2.east.example:2181,zk3.east.example:2181
    pulsar: pulsar://broker1.east.example:6650,broker2.east.example:6650
    admin: http://pulsar.east.example:8080
    # One entry per sidecar, in the same order in both lists. Brokers name all:
    #   configurationMetadataStoreUrl=zk:geosync1.east.example:2182,geosync2.east.example:2182
    gateway:
      - geosync1.east.example:2182
      - geosync2.east.example:2182
    api:
      - https://geosync1.east.example:7070
      - https://geosync2.east.example:7070
    # Tokens must not cross the network in the clear.
    security: &security
      api: {tls: {caFile: ca.pem, certFile: sidecar.pem, keyFile: sidecar.key}}

  west:
    store: zk:zk1.west.example:2181,zk2.west.example:2181,zk3.west.example:2181
    pulsar: pulsar://pulsar.west.example:6650
    admin: http://pulsar.west.example:8080
    gateway: [geosync1.west.example:2182, geosync2.west.example:2182]
    api: [https://geosync1.west.example:7070, https://geosync2.west.example:7070]
    security: *security
    # How long a leader may be silent before the other sidecar takes over.
    sessionTimeout: 10s

  dr:
    store: zk:zk.dr.example:2181
    pulsar: pulsar://pulsar.dr.example:6650
    admin: http://pulsar.dr.example:8080
    # One of the brokers' advertisedListeners.
    listenerName: external
    gateway: geosync.dr.example:2182
    api: https://geosync.dr.example:7070
    security: *security
    # Pulsar keeps rate limits by cluster name. Where dr has none, use east's.
    rateLimitsFrom: east

links:
  - east <-> west
  # West's changes reach dr too, relayed by east. A filter is not secrecy:
  # dr reads east's whole log and keeps what the globs allow.
  - link: east -> dr
    include: [acme, shop/orders-*]
    exclude: [acme/scratch-*]

failover:
  # Java clients poll https://ANY-SIDECAR:7070/v1/failover/orders.
  orders:
    clusters: [east, west]
    namespaces: [shop/orders-*]
    # Clients move once two of the three clusters find east down.
    automatic: true

# Lets commands on other hosts read documents and change things. The path
# starts from this file's directory.
operatorTokenFile: operator.token
