package secret

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"sync/atomic"
)

// TLS names the PEM files of one end of a connection. A nil *TLS is off.
type TLS struct {
	Key      string `json:"-"` // names the setting in errors
	CAFile   string `json:"caFile,omitempty"`
	CertFile string `json:"certFile,omitempty"`
	KeyFile  string `json:"keyFile,omitempty"`
}

// Authorities reads CAFile. With none it returns nil, which stands for the system's.
func (t *TLS) Authorities() (*x509.CertPool, error) {
	if t == nil || t.CAFile == "" {
		return nil, nil
	}
	data, err := readFile("the caFile of "+t.Key, t.CAFile)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(data) {
		return nil, fmt.Errorf("%s.caFile: %s holds no certificate in PEM", t.Key, t.CAFile)
	}
	return pool, nil
}

func (t *TLS) certificate() (tls.Certificate, error) {
	chain, err := readFile("the certificate of "+t.Key, t.CertFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readFile("the key of "+t.Key, t.KeyFile)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	if err != nil {
		return pair, fmt.Errorf("%s: %s and %s are not a certificate and its unencrypted key, in PEM: %w",
			t.Key, t.CertFile, t.KeyFile, err)
	}
	return pair, nil
}

// Client reads the files anew, so call it for each dial. It returns nil if TLS is off.
func (t *TLS) Client(serverName string) (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	roots, err := t.Authorities()
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: serverName, RootCAs: roots}
	if t.CertFile != "" {
		pair, err := t.certificate()
		if err != nil {
			return nil, err
		}
		// Go would hold back one from an authority that the server does not list, and so hide the cause.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
	}
	return config, nil
}

// Server checks the files now, and reads them again for each handshake. While they
// cannot be used, as halfway through a rotation, the last good ones serve. Clients
// applies if there is a CAFile. It returns nil if TLS is off.
func (t *TLS) Server(clients tls.ClientAuthType) (*tls.Config, error) {
	if t == nil {
		return nil, nil
	}
	first, err := t.server(clients)
	if err != nil {
		return nil, err
	}
	var good atomic.Pointer[tls.Config]
	good.Store(first)
	config := first.Clone()
	config.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if next, err := t.server(clients); err == nil {
			good.Store(next)
		}
		return good.Load(), nil
	}
	return config, nil
}

func (t *TLS) server(clients tls.ClientAuthType) (*tls.Config, error) {
	pair, err := t.certificate()
	if err != nil {
		return nil, err
	}
	// A resumed session would outlive the certificates that it began with.
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, SessionTicketsDisabled: true}
	config.ClientCAs, err = t.Authorities()
	if config.ClientCAs != nil {
		config.ClientAuth = clients
	}
	return config, err
}
