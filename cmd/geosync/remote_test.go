package main

import (
	"path/filepath"
	"strings"
	"testing"

	"geosync/configs"
	"geosync/internal/secret/secrettest"
)

func TestACommandPrefersItsOwnCredentialToTheSharedToken(t *testing.T) {
	cfg := &configs.Config{OperatorTokenFile: filepath.Join(t.TempDir(), "token")}
	secrettest.Write(t, cfg.OperatorTokenFile, "first\nsecond\n")
	own, both := secrettest.NewAuthority(t).Issue(t, "alice"), filepath.Join(t.TempDir(), "both.pem")
	secrettest.Copy(t, both, own.CertFile, own.KeyFile)
	for _, c := range []struct{ token, cert, key, shown, failure string }{
		{shown: "first"},
		{token: "mine\n", shown: "mine"},
		{cert: own.CertFile, key: own.KeyFile},
		{cert: both},
		{cert: own.CertFile, failure: "GEOSYNC_KEY_FILE"},
		{key: own.KeyFile, failure: "GEOSYNC_CERT_FILE is not"},
	} {
		t.Setenv("GEOSYNC_TOKEN", c.token)
		t.Setenv("GEOSYNC_CERT_FILE", c.cert)
		t.Setenv("GEOSYNC_KEY_FILE", c.key)
		switch client, err := newClient(cfg); {
		case c.failure != "" && exitStatus(err) == exitUsage && strings.Contains(err.Error(), c.failure):
		case c.failure == "" && err == nil && client.Token == c.shown && client.CertFile == c.cert:
		default:
			t.Errorf("%+v: got %+v, %v", c, client, err)
		}
	}
}
