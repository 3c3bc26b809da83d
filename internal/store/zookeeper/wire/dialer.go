package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"time"

	"geosync/internal/secret"
)

// dialTimeout bounds each step of trying one server: lookup, dial, handshake.
const dialTimeout = 3 * time.Second

// Dialer is how ZooKeeper is reached. The zero value is plain and anonymous.
type Dialer struct {
	TLS    *secret.TLS
	Digest secret.Source // a user:password on each line
}

// Dial tries every address of every host, resolved anew and in random order,
// until one answers the handshake. The answer may be that the session has expired.
func (d Dialer) Dial(ctx context.Context, hosts []string, hello Connect) (*Link, error) {
	digests, err := d.Digests()
	if err != nil {
		return nil, err
	}
	errs := []error{errors.New("no ZooKeeper server answers")}
	for _, i := range rand.Perm(len(hosts)) {
		addresses, err := resolve(ctx, hosts[i])
		errs = append(errs, err)
		for _, j := range rand.Perm(len(addresses)) {
			link, err := d.open(ctx, hosts[i], addresses[j], hello, digests)
			if err == nil {
				return link, nil
			}
			errs = append(errs, fmt.Errorf("%s: %w", addresses[j], d.Explain(err)))
		}
	}
	return nil, errors.Join(errs...)
}

func resolve(ctx context.Context, host string) ([]string, error) {
	name, port, err := net.SplitHostPort(host)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, name)
	for i, ip := range addresses {
		addresses[i] = net.JoinHostPort(ip, port)
	}
	return addresses, err
}

// Connect opens a connection to an address of host. Its certificate must name host.
func (d Dialer) Connect(ctx context.Context, host, address string, timeout time.Duration) (net.Conn, error) {
	if d.TLS == nil {
		return (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", address)
	}
	name, _, _ := net.SplitHostPort(host)
	configuration, err := d.TLS.Client(name)
	if err != nil {
		return nil, err
	}
	return (&tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTimeout}, Config: configuration}).DialContext(ctx, "tcp", address)
}

// Explain names the setting behind a failure of TLS. It returns any other error as it is.
func (d Dialer) Explain(err error) error {
	if d.TLS != nil && secret.IsMistrust(err) && !strings.Contains(err.Error(), d.TLS.Key) {
		return fmt.Errorf("%w; check %s", err, d.TLS.Key)
	}
	return err
}

// Digests reads the credentials anew, and sorts them. There are several while they rotate.
func (d Dialer) Digests() (digests []string, err error) {
	if !d.Digest.IsSet() {
		return nil, nil
	}
	text, err := d.Digest.Read()
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		if user, password, _ := strings.Cut(line, ":"); user == "" || password == "" {
			return nil, fmt.Errorf("%s: each line must be USER:PASSWORD", d.Digest.Key)
		}
		digests = append(digests, line)
	}
	slices.Sort(digests)
	return slices.Compact(digests), nil
}

// DigestAuth encodes the body of an OpAuth. ZooKeeper takes any password, and
// keeps it until the connection ends: only an ACL shows that it is wrong.
func DigestAuth(digest string) []byte { return Encoder(nil).Int(0).Text("digest").Text(digest) }

// Present shows the server those of the digests that it has not seen on this link.
func (l *Link) Present(digests []string) error {
	l.presenting.Lock()
	defer l.presenting.Unlock()
	for _, digest := range digests {
		if slices.Contains(l.presented, digest) {
			continue
		}
		if err := l.Send(Request{Xid: l.expect(func(Reply) {}), Op: OpAuth, Body: DigestAuth(digest)}); err != nil {
			return err
		}
		l.presented = append(l.presented, digest)
	}
	return nil
}
