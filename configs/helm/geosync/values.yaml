# One file serves every region. Install it in the namespace of Pulsar's chart, with --set cluster=NAME.
# docs/kubernetes.md is the guide.

# The brokers' clusterName in this region.
cluster: ""

image:
  # Where you have pushed the image from `make dist`.
  repository: ""
  # By default the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2

# How Pulsar's chart is installed, which gives the inner addresses and credentials.
pulsar:
  release: pulsar
  # The start of its Services' names, if that is not the one that follows from its release.
  fullname: ""
  metadataPrefix: ""
  # Its components.oxia.
  oxia: false
  # Its auth.authentication.jwt.enabled.
  jwt: false
  # By default RELEASE-token-geosync, with the key TOKEN.
  tokenSecret: ""
  # Its tls.broker.enabled and tls.zookeeper.enabled.
  tls:
    broker: false
    zookeeper: false
  # By default RELEASE-ca-tls. Only its ca.crt is mounted.
  caSecret: ""

# geosync's file, with every key of docs/reference.md. The chart fills in each cluster's store, pulsar,
# admin, gateway, api and security, and what you give wins. A peer with its own `api` is taken as it is.
config:
  clusters: {}
  #   east:
  #     external:
  #       pulsar: pulsar+ssl://pulsar.east.example:6651
  #       admin: https://pulsar.east.example
  #       api: https://geosync.east.example:7070
  links: []
  #   - east <-> west

# The secret whose keys lie beside the file. It needs operator.token, the same in every region. For each peer
# it needs PEER.token with JWT, and PEER.ca.crt with TLS.
secret:
  # By default that of this release, followed by -secrets.
  name: ""
  # If there are any, the chart makes the secret from them.
  files: {}

# The sidecars' own certificate, which the gateway also needs if ZooKeeper has TLS.
tls:
  # Serve the API with TLS.
  enabled: false
  # A secret with tls.crt, tls.key and ca.crt. Without one, cert-manager is asked.
  secretName: ""
  issuer:
    # By default the one that Pulsar's chart makes.
    name: ""
    kind: Issuer

# The one address of the API. The gateway is never on it.
service:
  type: ClusterIP
  port: 7070
  annotations: {}
  loadBalancerSourceRanges: []

# An ingress for the host and the path of this cluster's external.api. It has annotations for ingress-nginx.
# Another controller must likewise speak TLS to the Service if that has it, and allow large bodies and long calls.
ingress:
  enabled: false
  className: ""
  annotations: {}
  tlsSecretName: ""

# The Go runtime is told of nine tenths of the memory limit. docs/performance.md has the sizes.
resources:
  requests:
    cpu: 200m
    memory: 512Mi
  limits:
    memory: 512Mi

logLevel: info
# text or json.
logFormat: text
# More variables, as a pod has them.
env: []

# How long a restarted sidecar serves before the next is stopped. Brokers' DNS must have its new address by then.
minReadySeconds: 40
disruptionBudget:
  enabled: true
# Refuse to put two sidecars on one node. Turn it off on a cluster of one node.
separateNodes: true
topologySpreadConstraints: []
nodeSelector: {}
tolerations: []
priorityClassName: ""
podAnnotations: {}
podLabels: {}
clusterDomain: cluster.local

# On OpenShift, set the three numbers to null.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault

monitoring:
  # The first two need the Prometheus operator.
  serviceMonitor: false
  rules: false
  # A ConfigMap for Grafana's sidecar.
  dashboard: false
  labels: {}
