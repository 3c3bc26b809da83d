//go:build integration && slow

package kubernetes

import (
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

const secureValues = checkout + "/configs/helm/secure.yaml"

const plainValues = `
image: {repository: registry.example/geosync}
config:
  clusters:
    east: {external: {pulsar: "pulsar://east.example", api: "https://ops.example/east"}}
    west: {external: {pulsar: "pulsar://west.example", api: "https://ops.example/west"}}
    old: {store: "zk:10.9.0.1", pulsar: "pulsar://10.9.0.2", admin: "http://10.9.0.2:8080", api: "http://127.0.0.1:7070"}
  links: [east <-> west, old -> east]
`

const allOptions = `
replicas: 3
image: {tag: v9, pullSecrets: [registry]}
pulsar: {release: prod, metadataPrefix: /a/b}
secret: {files: {operator.token: hush}}
service: {annotations: {a: b}, loadBalancerSourceRanges: [10.0.0.0/8]}
ingress: {enabled: true, className: nginx, annotations: {a: b}, tlsSecretName: ops}
resources: {limits: {memory: 2Gi}}
env: [{name: NO_PROXY, value: .svc}]
separateNodes: false
topologySpreadConstraints: [{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {a: b}}}]
nodeSelector: {a: b}
tolerations: [{operator: Exists}]
priorityClassName: high
podAnnotations: {a: b}
podLabels: {a: b}
podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
monitoring: {serviceMonitor: true, rules: true, dashboard: true, labels: {release: prometheus}}
`

func (p *plane) render(t *testing.T, flags ...string) (string, error) {
	return try(t.Context(), "", p.env, append([]string{"helm", "template", "geosync", chart(), "--kube-version=1.34.0", "--set=cluster=east"}, flags...)...)
}

func (p *plane) takesTheChart(t *testing.T) {
	for name, c := range map[string]struct{ values, want []string }{
		"plain":                 {[]string{write(t, plainValues)}, []string{"zk:pulsar-zookeeper:2181", "value: 460MiB", "maxUnavailable: 1", "replicas: 2"}},
		"with no outer address": {[]string{secureValues, write(t, "config: {clusters: {east: {external: null}}}")}, []string{"kind: Certificate"}},
		"on Oxia":               {[]string{write(t, plainValues), write(t, "pulsar: {oxia: true}")}, []string{"oxia://pulsar-oxia-svc:6648/broker", "name: geosync-gateway"}},
		"secure":                {[]string{secureValues}, []string{"zk:pulsar-zookeeper:2281", "geosync.east.example"}},
		"all": {[]string{secureValues, write(t, allOptions)}, []string{
			"zk:prod-pulsar-zookeeper:2281/a/b", "prod-ca-tls", "value: 1843MiB", "kind: Ingress", "kind: Secret", "kind: ServiceMonitor", "alert: GeosyncClusterDown", "geosync_leader",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			manifests, err := p.render(t, "--values="+strings.Join(c.values, ","))
			lab.Must(t, err)
			expect.Says(t, manifests, c.want...)
			p.apply(t, manifests, "--dry-run=server")

			shown, err := p.render(t, "--values="+strings.Join(c.values, ","), "--show-only=templates/configmap.yaml")
			lab.Must(t, err)
			verdict, _ := try(t.Context(), shown, nil, "sh", "-c", `sed '1,/geosync.yaml: |/d' | "$0" check --config /dev/stdin`, command())
			if !strings.Contains(verdict, "is valid") || name == "plain" && strings.Contains(verdict, "shared-address") || name == "secure" && strings.Contains(verdict, "finding") {
				t.Error(verdict)
			}
		})
	}
}

func (p *plane) refusesBadValues(t *testing.T) {
	for setting, want := range map[string]string{
		"cluster=":                           "--set cluster=east",
		"cluster=north":                      "config.clusters has only: east, west",
		"image.repository=":                  "set image.repository",
		"config.clusters.east.obsrve=true":   "obsrve",
		"pulsar.oxia=true":                   "are for ZooKeeper",
		"replicaCount=3":                     "replicaCount",
		"resources.limits.memory=1G":         "memory",
		"config.clusters.west.external=null": "config.clusters.west needs external.pulsar and external.api",
	} {
		if out, err := p.render(t, "--values="+secureValues, "--set="+setting); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s gives %.500s", setting, out)
		}
	}
}
