# Values for two regions whose Pulsar has JWT and TLS, as docs/kubernetes.md sets them up.
image:
  repository: registry.example/geosync
pulsar:
  release: pulsar
  jwt: true
  tls: {broker: true, zookeeper: true}
tls:
  enabled: true
service:
  type: LoadBalancer
config:
  clusters:
    east:
      external:
        pulsar: pulsar+ssl://pulsar.east.example:6651
        admin: https://pulsar.east.example
        api: https://geosync.east.example:7070
    west:
      external:
        pulsar: pulsar+ssl://pulsar.west.example:6651
        admin: https://pulsar.west.example
        api: https://geosync.west.example:7070
  links:
    - east <-> west
