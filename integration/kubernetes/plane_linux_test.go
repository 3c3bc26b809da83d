//go:build integration && slow

package kubernetes

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/secret/secrettest"
)

const (
	namespace   = "pulsar"
	inNamespace = "/api/v1/namespaces/" + namespace
)

// plane is a control plane, whose one namespace enforces the restricted profile.
type plane struct {
	url, token string
	client     *http.Client
	env        []string // for helm and kubectl
}

func startPlane(t *testing.T, l *lab.Lab, name string) *plane {
	address := func() string {
		addr, err := lab.FreeAddr()
		lab.Must(t, err)
		return addr
	}
	files, server := secrettest.NewAuthority(t).Issue(t, "kube-apiserver"), address()
	trust, err := files.Client("")
	lab.Must(t, err)
	trust.GetClientCertificate = nil
	p := &plane{url: "https://" + server, token: rand.Text(), client: &http.Client{Transport: &http.Transport{TLSClientConfig: trust}}}
	config := write(t, fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u, namespace: %s}}],
  clusters: [{name: c, cluster: {server: %q, certificate-authority: %s}}], users: [{name: u, user: {token: %s}}]}`, namespace, p.url, files.CAFile, p.token))
	home := t.TempDir()
	p.env = []string{"KUBECONFIG=" + config, "HOME=" + home}
	start := func(program, arguments string) {
		process := l.NewProcess(name+"-"+program, func() (*exec.Cmd, error) { return exec.Command(program, strings.Fields(arguments)...), nil })
		lab.Must(t, process.Start())
	}
	etcd := "http://" + address()
	_, port, _ := net.SplitHostPort(server)
	start("etcd", fmt.Sprintf("--data-dir %s --listen-client-urls %s --advertise-client-urls %[2]s --listen-peer-urls http://%s", filepath.Join(l.Dir(), name+"-etcd"), etcd, address()))
	start("kube-apiserver", fmt.Sprintf(`--etcd-servers %s --secure-port %s --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none
		--tls-cert-file %s --tls-private-key-file %s --token-auth-file %s --service-cluster-ip-range 192.168.0.0/24
		--service-account-issuer https://kubernetes.default.svc --service-account-key-file %[3]s --service-account-signing-key-file %[4]s`,
		etcd, port, files.CertFile, files.KeyFile, write(t, p.token+",admin,1,system:masters")))
	expect.Soon(t, "the API server of "+name, func() error { return p.call(t.Context(), http.MethodGet, "/readyz", nil, nil) })
	start("kube-controller-manager", "--kubeconfig "+config+" --secure-port 0 --leader-elect=false --controllers statefulset,serviceaccount,garbagecollector,disruption")

	const profile = "pod-security.kubernetes.io/"
	p.apply(t, fmt.Sprintf("{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {%senforce: restricted, %[2]swarn: restricted}}}", namespace, profile))
	for kind, group := range map[string]string{"Certificate": "cert-manager.io", "ServiceMonitor": "monitoring.coreos.com", "PrometheusRule": "monitoring.coreos.com"} {
		p.apply(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s},
  spec: {group: %[2]s, scope: Namespaced, names: {kind: %s, plural: %[1]s}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}}]}}`, strings.ToLower(kind)+"s", group, kind))
	}
	p.run(t, "kubectl", "wait", "--for=condition=Established", "crd", "--all")
	return p
}

// call takes a PATCH's body as a merge patch.
func (p *plane) call(ctx context.Context, method, path string, body, result any) error {
	var content bytes.Buffer
	if body != nil {
		_ = json.NewEncoder(&content).Encode(body) // maps of plain values
	}
	request, err := http.NewRequestWithContext(ctx, method, p.url+path, &content)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+p.token)
	contentType := "application/json"
	if method == http.MethodPatch {
		contentType = "application/merge-patch+json"
	}
	request.Header.Set("Content-Type", contentType)
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode >= http.StatusMultipleChoices {
		return errors.Join(err, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, reply))
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(reply, result)
}

func (p *plane) run(t *testing.T, line ...string) string {
	t.Helper()
	out, err := try(t.Context(), "", p.env, line...)
	lab.Must(t, err)
	return out
}

// apply is strict, and takes a warning for an error.
func (p *plane) apply(t *testing.T, manifests string, flags ...string) {
	t.Helper()
	_, err := try(t.Context(), "---\n"+manifests, p.env, append(strings.Fields("kubectl apply --server-side --validate=strict --warnings-as-errors -f -"), flags...)...)
	lab.Must(t, err)
}

func (p *plane) makeSecret(t *testing.T, name string, files map[string]string) {
	t.Helper()
	secret := map[string]any{"metadata": map[string]any{"name": name}, "stringData": files}
	lab.Must(t, p.call(t.Context(), http.MethodPost, inNamespace+"/secrets", secret, nil))
}
