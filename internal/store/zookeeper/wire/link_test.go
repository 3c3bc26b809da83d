package wire

import (
	"crypto/tls"
	"net"
	"testing"

	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
)

func TestARefusedCertificateIsNamedThoughTheGreetingCannotBeSent(t *testing.T) {
	files := secrettest.NewAuthority(t).Issue(t, "server")
	server, err := files.Server(tls.RequireAnyClientCert)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", server)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = conn.(*tls.Conn).HandshakeContext(t.Context()) // the client reports the refusal
			_ = conn.Close()
		}
	}()
	address := listener.Addr().String()
	conn, err := Dialer{TLS: &secret.TLS{CAFile: files.CAFile}}.Connect(t.Context(), address, address, dialTimeout)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	// Writes now fail, as they do once the server's reset has come.
	if err := conn.(*tls.Conn).NetConn().(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if err := (&Link{conn: conn}).handshake(Connect{}); !secret.IsMistrust(err) {
		t.Errorf("got %v, want the server's refusal of the certificate", err)
	}
}
