package secret

import (
	"net/http"
	"sync"
)

// Transport is how geosync speaks HTTP with TLS files that may rotate.
type Transport struct {
	plain *http.Transport
	files func(server string) TLS

	mu     sync.Mutex
	secure map[TLS]pool
}

// pool is the connections that were made with one edition of the files.
type pool struct {
	*http.Transport
	edition string
}

// UnusableError says that TLS files cannot be used, and that none could before.
type UnusableError struct{ error }

func (e UnusableError) Unwrap() error { return e.error }

// NewTransport uses plain for http://, and copies of it for https://. Files
// returns those for the server at "https://host:port".
func NewTransport(plain *http.Transport, files func(server string) TLS) *Transport {
	return &Transport{plain: plain, files: files, secure: map[TLS]pool{}}
}

// Trust returns the part of a cluster's TLS files that its callers use: never the server's key.
func Trust(server *TLS) TLS {
	if server == nil {
		return TLS{}
	}
	return TLS{Key: server.Key, CAFile: server.CAFile}
}

// RoundTrip sends a request, and follows no redirect.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" {
		return t.plain.RoundTrip(r)
	}
	transport, err := t.current(t.files("https://" + r.URL.Host))
	if err != nil {
		if r.Body != nil {
			r.Body.Close()
		}
		return nil, err
	}
	return transport.RoundTrip(r)
}

// current keeps the last good pool while the files cannot be used, as halfway through a rotation.
func (t *Transport) current(files TLS) (*http.Transport, error) {
	var edition string
	for _, file := range []string{files.CAFile, files.CertFile} {
		if file != "" {
			text, _ := Source{File: file}.Read() // Client says what is wrong
			edition += text + "\x00"
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	last, ok := t.secure[files]
	if ok && last.edition == edition {
		return last.Transport, nil
	}
	config, err := files.Client("")
	switch {
	case err != nil && ok:
		return last.Transport, nil
	case err != nil:
		return nil, UnusableError{err}
	case ok:
		last.CloseIdleConnections()
	}
	next := t.plain.Clone()
	next.TLSClientConfig = config
	t.secure[files] = pool{next, edition}
	return next, nil
}

// CloseIdleConnections is called by http.Client's method of that name.
func (t *Transport) CloseIdleConnections() {
	t.plain.CloseIdleConnections()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, p := range t.secure {
		p.CloseIdleConnections()
	}
}
