//go:build integration && oxia

package oxia_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/wire"
)

const issuer = "https://issuer.invalid"

func TestTLSAndTokens(t *testing.T) {
	l, dir := lab.ForTest(t), t.TempDir()
	file := func(name, text string) string {
		secrettest.Write(t, filepath.Join(dir, name), text)
		return filepath.Join(dir, name)
	}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	lab.Must(t, err)
	public, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	lab.Must(t, err)
	token := func(subject, audience string) string {
		claims := jwt.MapClaims{"iss": issuer, "aud": audience, "sub": subject, "exp": time.Now().Add(time.Hour).Unix()}
		signed, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
		lab.Must(t, err)
		return file(subject, signed)
	}
	files := secrettest.NewAuthority(t).Issue(t, "127.0.0.1")
	trust := &secret.TLS{CAFile: files.CAFile}
	f, err := l.NewFederation(t.Context(), lab.FederationOptions{
		Clusters: []lab.ClusterOptions{{Name: "west", Oxia: true, OxiaServers: 1, SeparateLocalStore: true}},
		ClusterConfig: fmt.Sprintf("security: {store: {tls: {caFile: %s}, token: {file: %s}}, gateway: {tls: {certFile: %s, keyFile: %s}}}",
			files.CAFile, token("sidecar", "oxia"), files.CertFile, files.KeyFile),
	})
	lab.Must(t, err)
	p := pair{Federation: f, west: f.Cluster("west")}
	lab.Must(t, p.west.Init(t.Context()))

	lab.Must(t, p.west.Oxia.Stop())
	p.west.Oxia.Servers[0].Args = []string{
		"--tls-cert-file", files.CertFile, "--tls-key-file", files.KeyFile, "--auth-provider-name", "oidc", "--auth-provider-params",
		fmt.Sprintf(`{"issuers":{%q:{"allowedAudiences":"oxia","staticKeyFile":%q}}}`, issuer, file("public.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})))),
	}
	p.west.Oxia.TLS, p.west.Oxia.Token = trust, secret.Source{File: token("lab", "oxia")}
	trustStore := filepath.Join(dir, "trust.p12")
	out, err := exec.CommandContext(t.Context(), "keytool", "-importcert", "-noprompt", "-file", files.CAFile, "-keystore", trustStore, "-storepass", "changeit").CombinedOutput()
	if err != nil {
		t.Fatalf("keytool: %v: %s", err, out)
	}
	p.west.Brokers[0].Trust(trustStore, "changeit")
	p.west.Set("configurationStoreConfigPath", file("oxia.conf",
		"enableTls=true\nauthPluginClassName=io.oxia.client.auth.TokenAuthentication\nauthParams=file://"+token("broker", "oxia")+"\n"))
	lab.Must(t, f.Start(t.Context()))
	expect.Call(t, p.west, put, "tenants/secure", `{"allowedClusters":["west"]}`)
	p.comes(t, 0, "history secure --cluster west", "created from west")
	p.comes(t, 0, "plan")

	for name, stranger := range map[string]secret.Source{"no token": {}, "another's token": {File: token("stranger", "other")}} {
		client := wire.NewClient(wire.Options{Address: p.west.GatewayAddrs[0], Namespace: "default", TLS: trust, Token: stranger})
		defer client.Close()
		if _, err := (keys.Keys{Transport: client}).Get(t.Context(), "/admin/policies/secure"); err == nil || !strings.Contains(err.Error(), "Unauthenticated") {
			t.Errorf("with %s: %v", name, err)
		}
	}

	lab.Must(t, p.west.Sidecars[0].Stop())
	token("sidecar", "other")
	lab.Must(t, p.west.Sidecars[0].Start())
	p.comes(t, 1, "status", "Unauthenticated")
	token("sidecar", "oxia") // it is read for each call
	lab.Must(t, p.west.Sidecars[0].WaitReady(t.Context()))
}
