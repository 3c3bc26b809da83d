package secret_test

import (
	"crypto/tls"
	"io"
	"net"
	"path/filepath"
	"strings"
	"testing"

	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
)

func TestASecretIsReadAnewAndNeverShown(t *testing.T) {
	file := secret.Source{Key: "token", File: filepath.Join(t.TempDir(), "token")}
	env := secret.Source{Key: "token", Env: "GEOSYNC_TEST_SECRET"}
	check := func(source secret.Source, want, failure string) {
		t.Helper()
		got, err := source.Read()
		if got != want || (err == nil) != (failure == "") || err != nil && (!strings.Contains(err.Error(), failure) || strings.Contains(err.Error(), "hush")) {
			t.Errorf("got %q, %v; want %q, %q", got, err, want, failure)
		}
	}
	check(secret.Source{Key: "token"}, "", "token is not set")
	check(file, "", "cannot read token: open ")
	check(env, "", "token: the environment variable GEOSYNC_TEST_SECRET is not set")
	t.Setenv(env.Env, " hush\n")
	check(env, "hush", "")
	for _, c := range []struct{ text, want, failure string }{
		{"first", "first", ""},
		{"\ufeffme:two words\r\n", "me:two words", ""},
		{"\n", "", "is empty"},
		{"\xff\xfehush\x00", "", "not UTF-8"},
		{strings.Repeat("hush", 1<<20+1), "", "larger than 4 MiB"},
	} {
		secrettest.Write(t, file.File, c.text)
		check(file, c.want, c.failure)
	}
}

// greeter listens with these files, and says hello to those that it admits.
func greeter(t *testing.T, files *secret.TLS) string {
	config, err := files.Server(tls.RequireAndVerifyClientCert)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_, _ = io.WriteString(conn, "hello")
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

// greet returns the server's name, or why it was not heard.
func greet(address string, files *secret.TLS) string {
	host, _, _ := net.SplitHostPort(address)
	config, err := files.Client(host)
	if err != nil {
		return err.Error()
	}
	conn, err := tls.Dial("tcp", address, config)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	if _, err := io.ReadFull(conn, make([]byte, len("hello"))); err != nil {
		return "refused"
	}
	return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
}

func TestAServerFollowsItsFilesAndOutlastsHalfARotation(t *testing.T) {
	old, next := secrettest.NewAuthority(t), secrettest.NewAuthority(t)
	server, renewed := old.Issue(t, "first"), old.Issue(t, "second")
	client, stranger := old.Issue(t, "client"), next.Issue(t, "stranger")
	stranger.CAFile = old.File
	address := greeter(t, server)
	check := func(files *secret.TLS, want string) {
		t.Helper()
		if got := greet(address, files); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	check(client, "first")
	check(stranger, "refused")
	check(&secret.TLS{CAFile: old.File}, "refused")
	check(&secret.TLS{CAFile: next.File}, "unknown authority")

	secrettest.Copy(t, server.CertFile, renewed.CertFile)
	check(client, "first")
	secrettest.Copy(t, server.KeyFile, renewed.KeyFile)
	check(client, "second")
	secrettest.Write(t, server.CAFile, "")
	check(client, "second")
	check(stranger, "refused")
	secrettest.Copy(t, server.CAFile, next.File)
	check(client, "refused")
	check(stranger, "second")

	renewed.CAFile = ""
	address = greeter(t, renewed)
	check(&secret.TLS{CAFile: old.File}, "second")
}

func TestFilesThatCannotBeUsedAreNamed(t *testing.T) {
	authority := secrettest.NewAuthority(t)
	a, b := authority.Issue(t, "a"), authority.Issue(t, "b")
	for want, files := range map[string]*secret.TLS{
		"cannot read the key of tls":    {Key: "tls", CertFile: a.CertFile, KeyFile: a.KeyFile + "x"},
		"does not match":                {Key: "tls", CertFile: a.CertFile, KeyFile: b.KeyFile},
		a.KeyFile + " holds no certifi": {Key: "tls", CertFile: a.CertFile, KeyFile: a.KeyFile, CAFile: a.KeyFile},
	} {
		_, asClient := files.Client("")
		_, asServer := files.Server(tls.NoClientCert)
		for _, err := range []error{asClient, asServer} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}
