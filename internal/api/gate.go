package api

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"geosync/configs"
	"geosync/internal/secret"
)

// anyone is the role of a route that needs no credential.
const anyone configs.Role = "anyone"

const proofHeader = "Geosync-Proof"

// Gate decides who may read documents and change things. The zero Gate, like a
// file with no callers, takes whoever is on this host for an operator.
type Gate struct {
	Config func() *configs.Config
	API    string      // this sidecar's own URL
	TLS    *secret.TLS // whose authorities vouch for callers' certificates
	// Secret, if set, returns what other sidecars read in this cluster's log to prove themselves, or "".
	Secret func() string
	// Voucher, if set, returns what only this cluster's sidecars know, or "".
	Voucher func() string
}

var thisHost = configs.Caller{Name: "this host", Role: configs.Operator}

var (
	errNotThisHost = refuse(http.StatusForbidden,
		"with no access and no operatorTokenFile in its configuration, a sidecar takes this call only from its own host")
	errNoCredential = refuse(http.StatusUnauthorized,
		"the call needs a bearer token or a client certificate; for a command, set GEOSYNC_TOKEN, or GEOSYNC_CERT_FILE and GEOSYNC_KEY_FILE, or let this user read operatorTokenFile if the configuration has one")
)

// refusal is why a caller is not admitted. Its text is fit for that caller.
type refusal struct {
	code int
	error
}

func refuse(code int, format string, args ...any) *refusal {
	return &refusal{code, fmt.Errorf(format, args...)}
}

// OperatorToken returns where a file keeps the token that its operators share.
func OperatorToken(cfg *configs.Config) secret.Source {
	return secret.Source{Key: "operatorTokenFile", File: cfg.OperatorTokenFile}
}

// ReadTokens reads a caller's tokens anew. There is at least one, and two during a rotation.
func ReadTokens(source secret.Source) ([]string, error) {
	text, err := source.Read()
	var tokens []string
	for line := range strings.Lines(text) {
		token := strings.TrimSpace(line)
		if strings.HasPrefix(token, "#") && token != strings.TrimSpace(text) { // a file's only line is a token
			continue
		}
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, fmt.Errorf("%s: %s must hold one word of printable ASCII on each line", source.Key, cmp.Or(source.File, source.Env))
		}
		if token != "" {
			tokens = append(tokens, token)
		}
	}
	if err == nil && len(tokens) == 0 {
		err = fmt.Errorf("%s: %s holds only comments", source.Key, cmp.Or(source.File, source.Env))
	}
	return tokens, err
}

func (g Gate) callers() []configs.Caller {
	if g.Config == nil {
		return nil
	}
	cfg := g.Config()
	if shared := OperatorToken(cfg); shared.IsSet() {
		return append(slices.Clip(cfg.Access), configs.Caller{Name: shared.Key, Role: configs.Operator, Token: shared})
	}
	return cfg.Access
}

func (g Gate) authenticates() bool { return len(g.callers()) > 0 }

func (g Gate) isSidecar(r *http.Request) bool { return showsSecret(r, proofHeader, g.Secret) }

// showsSecret reports whether a header holds a secret. An empty one admits nobody.
func showsSecret(r *http.Request, header string, secret func() string) bool {
	shown := r.Header.Get(header)
	return shown != "" && secret != nil && subtle.ConstantTimeCompare([]byte(shown), []byte(secret())) == 1
}

// showsNames reports whether a caller may learn the names of keys.
func (g Gate) showsNames(r *http.Request) bool {
	if !g.authenticates() {
		return true
	}
	_, refused := g.admit(r, bearer(r), configs.Reader)
	return refused == nil
}

// Faults says which callers' tokens cannot be read now.
func (g Gate) Faults() (faults []error) {
	for _, caller := range g.callers() {
		if _, err := ReadTokens(caller.Token); err != nil && caller.Token.IsSet() {
			faults = append(faults, err)
		}
	}
	return faults
}

// admit returns the caller, if it is known, even with a refusal.
func (g Gate) admit(r *http.Request, token string, needed configs.Role) (caller configs.Caller, refused *refusal) {
	// A browser names the page that makes it call. It would lend that page its host and its certificate.
	browser := r.Header.Get("Origin") != ""
	switch callers := g.callers(); {
	case len(callers) > 0 && token != "":
		caller, refused = byToken(callers, token)
	case wasPassedOn(r) && !browser:
		caller, refused = g.byVoucher(callers, r)
	case len(callers) == 0 && (browser || !g.isLocal(r)):
		refused = errNotThisHost
	case len(callers) == 0:
		caller = thisHost
	case r.TLS == nil || len(r.TLS.PeerCertificates) == 0:
		refused = errNoCredential
	case browser:
		refused = refuse(http.StatusForbidden, "a web page cannot call with a browser's certificate")
	default:
		caller, refused = g.byCertificate(callers, r.TLS.PeerCertificates)
	}
	if refused == nil && caller.Role != configs.Operator && caller.Role != needed {
		refused = refuse(http.StatusForbidden, "%s is a %s, and this call needs an %s", caller.Name, caller.Role, needed)
	}
	return caller, refused
}

func bearer(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	return ""
}

// byToken passes over a file that it cannot read, which then shuts out only its own caller.
func byToken(callers []configs.Caller, shown string) (configs.Caller, *refusal) {
	digest := sha256.Sum256([]byte(shown)) // so that no timing tells a length
	for _, caller := range callers {
		tokens, err := ReadTokens(caller.Token)
		if err != nil && caller.Token.IsSet() && len(callers) == 1 {
			return configs.Caller{}, &refusal{http.StatusInternalServerError, err}
		}
		for _, token := range tokens {
			if known := sha256.Sum256([]byte(token)); subtle.ConstantTimeCompare(known[:], digest[:]) == 1 {
				return caller, nil
			}
		}
	}
	return configs.Caller{}, refuse(http.StatusUnauthorized,
		"this sidecar does not know the token; check GEOSYNC_TOKEN, and the warnings of `geosync status`")
}

// byCertificate verifies on each call, not in the handshake. So an open connection
// does not outlast its certificate, and a probe that shows a foreign one is still served.
func (g Gate) byCertificate(callers []configs.Caller, chain []*x509.Certificate) (configs.Caller, *refusal) {
	roots, err := g.TLS.Authorities()
	if err == nil && roots == nil { // Verify would take the system's
		err = errors.New("this sidecar has no caFile to verify a certificate with")
	}
	if err != nil {
		return configs.Caller{}, &refusal{http.StatusInternalServerError, err}
	}
	leaf := chain[0]
	options := x509.VerifyOptions{
		Roots: roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := leaf.Verify(options); err != nil {
		return configs.Caller{}, refuse(http.StatusUnauthorized,
			"the certificate of %.100q is not valid here: %w", leaf.Subject.CommonName, err)
	}
	names := slices.Concat([]string{leaf.Subject.CommonName}, leaf.DNSNames, leaf.EmailAddresses)
	for _, uri := range leaf.URIs {
		names = append(names, uri.String())
	}
	for _, caller := range callers {
		if caller.Certificate != "" && slices.Contains(names, caller.Certificate) {
			return caller, nil
		}
	}
	return configs.Caller{}, refuse(http.StatusUnauthorized, "no caller in access has a certificate named %.100q", names)
}

func (g Gate) isLocal(r *http.Request) bool {
	return fromThisHost(r) && (r.Method == http.MethodPost || g.isOwnName(r.Host))
}

// fromThisHost: a connection to one of a host's own addresses comes from that address.
func fromThisHost(r *http.Request) bool {
	caller, err := netip.ParseAddrPort(r.RemoteAddr)
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	return err == nil && (caller.Addr().IsLoopback() || ok && caller.Addr().Unmap() == local.AddrPort().Addr().Unmap())
}

// isOwnName is false for a name that a web site could point at this host. A
// browser would then let that site GET from here, and send no Origin.
func (g Gate) isOwnName(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if _, err := netip.ParseAddr(host); err == nil || strings.EqualFold(host, "localhost") {
		return true
	}
	own, err := url.Parse(g.API)
	return err == nil && host != "" && strings.EqualFold(host, own.Hostname())
}
