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
	"sync"
	"time"

	"geosync/internal/secret"
)

const (
	// dialTimeout bounds each step of trying one server: lookup, dial, handshake.
	dialTimeout = 3 * time.Second
	slowFailure = 250 * time.Millisecond
	silentFor   = 5 * time.Minute
)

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
	failure := errors.New("no ZooKeeper server answers")
	for _, host := range inTurn(hosts) {
		began := time.Now()
		addresses, err := resolve(ctx, host)
		if err != nil {
			failure = fmt.Errorf("%w; %w", failure, err)
		}
		for _, j := range rand.Perm(len(addresses)) {
			link, err := d.open(ctx, host, addresses[j], hello, digests)
			if err == nil {
				silent.Delete(host)
				return link, nil
			}
			failure = fmt.Errorf("%w; %s: %w", failure, addresses[j], d.Explain(err))
		}
		if time.Since(began) >= slowFailure {
			silent.Store(host, time.Now())
		}
	}
	return nil, failure
}

// silent has when each host last kept a dial waiting in vain. All of a process's dials share it.
var silent sync.Map

// inTurn shuffles hosts, and puts last those that were silent lately, so that only one dial pays for each.
func inTurn(hosts []string) []string {
	var first, last []string
	for _, i := range rand.Perm(len(hosts)) {
		if at, was := silent.Load(hosts[i]); was && time.Since(at.(time.Time)) < silentFor {
			last = append(last, hosts[i])
		} else {
			first = append(first, hosts[i])
		}
	}
	return append(first, last...)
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
