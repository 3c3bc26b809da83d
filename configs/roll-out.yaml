# yaml-language-server: $schema=geosync.schema.json
# Three clusters, each at another step of moving brokers to the gateway.
# To roll back, take the steps in reverse.
clusters:
  # Linked, with no gateway. Brokers stay as they are, and the sidecar watches the
  # store. It replicates the deletes that it sees; one made while no sidecar
  # watches is held, until an operator says whether it spreads.
  north:
    store: zk:zk.north.example:2181
    pulsar: pulsar://pulsar.north.example:6650
    admin: http://pulsar.north.example:8080
    api: http://geosync.north.example:7070

  # Next, restart the sidecar with a gateway, then move brokers one at a time:
  #   configurationMetadataStoreUrl=zk:geosync.west.example:2182
  # The others still write to the store, so their deletes must stay trusted.
  west:
    store: zk:zk.west.example:2181
    pulsar: pulsar://pulsar.west.example:6650
    admin: http://pulsar.west.example:8080
    gateway: geosync.west.example:2182
    api: http://geosync.west.example:7070
    drift: {deletes: trust}

  # Once every broker has moved, remove "drift". A znode
  # that is deleted straight in the store is now put back.
  east:
    store: zk:zk.east.example:2181
    pulsar: pulsar://pulsar.east.example:6650
    admin: http://pulsar.east.example:8080
    gateway: geosync.east.example:2182
    api: http://geosync.east.example:7070

links:
  - east <-> west
  # Start with one tenant. Widening the filter later sends the rest.
  - link: west <-> north
    include: [pilot]
