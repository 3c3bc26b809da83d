package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"geosync/internal/store/zookeeper/wire"
)

const (
	handshakeTimeout = 10 * time.Second
	// upstreamTimeout has a client hear from the gateway before it gives up on it.
	upstreamTimeout = 7 * time.Second
	maxRenewals     = 4096
)

var (
	errExpired    = errors.New("the session has expired")
	errFourLetter = errors.New("the client sent a four-letter word")
)

// readHello returns the client's half of the handshake.
func (c *conn) readHello(patience time.Duration) (wire.Connect, error) {
	_ = c.client.SetDeadline(time.Now().Add(patience))
	if client, ok := c.client.(*tls.Conn); ok {
		if err := client.Handshake(); err != nil {
			if !errors.Is(err, io.EOF) && c.ctx.Err() == nil { // a health check only connects
				c.g.front.Warn("the gateway closed a client that fails security.gateway.tls", "client", c.address, "error", err)
			}
			return wire.Connect{}, err
		}
	}
	if word, err := c.in.Peek(4); err == nil && strings.Trim(string(word), "abcdefghijklmnopqrstuvwxyz") == "" {
		_, _ = io.WriteString(c.client, "This is a geosync gateway. Send four-letter words to ZooKeeper itself.\n")
		return wire.Connect{}, errFourLetter
	}
	frame, err := wire.ReadFrame(c.in, wire.MaxConnectBytes)
	if err != nil {
		return wire.Connect{}, err
	}
	return wire.ParseConnectRequest(frame)
}

// handshake opens the client's session on ZooKeeper and answers the client.
func (c *conn) handshake() error {
	defer context.AfterFunc(c.g.open, func() { c.end(errHandedOver) })()
	hello, err := c.readHello(handshakeTimeout)
	if err != nil {
		return err
	}
	c.owesSync = hello.Session != 0 // its zxid may be from before its last write
	granted, err := c.connect(hello)
	if err != nil {
		return err
	}
	c.timeout = granted.Timeout
	c.contact.note(&c.contact.spoke, c.timeout)
	_ = c.client.SetDeadline(time.Now().Add(handshakeTimeout))
	if err := wire.WriteFrame(c.client, granted.Response()); err != nil {
		return err
	}
	if granted.Timeout <= 0 {
		return errExpired
	}
	return nil
}

// connect returns what to tell the client. A broker whose session expires never
// sets its watch again, so the gateway hides expiry from brokers: it answers
// for a ZooKeeper that is away, and replaces an expired session. The handshake does not show
// who is a broker, so a replaced session is on trial until judge has seen more.
func (c *conn) connect(hello wire.Connect) (wire.Connect, error) {
	trust := c.g.renewals.get(hello.Session)
	if trust == ordinary {
		return wire.Connect{Password: make([]byte, 16), Tail: hello.Tail}, nil
	}
	c.adjustable = mayBeBroker(hello)
	if err := c.dial(hello); err != nil {
		if c.adjustable && hello.Session != 0 && c.ctx.Err() == nil {
			c.reassure(hello, c.timeoutFor(hello.Timeout))
		}
		return wire.Connect{}, err
	}
	if !c.adjustable {
		return c.link.Granted, nil
	}
	if c.link.Granted.Timeout <= 0 {
		c.link.Close()
		hello.Session = 0
		hello.Password = make([]byte, 16)
		if err := c.dial(hello); err != nil {
			return wire.Connect{}, err
		}
		trust = onTrial
	}
	granted := c.link.Granted
	if granted.Timeout <= 0 {
		return granted, nil
	}
	if trust == onTrial {
		c.g.renewals.set(granted.Session, onTrial)
		c.trialEnd = time.Now().Add(granted.Timeout)
		c.trial = time.AfterFunc(granted.Timeout, c.expire)
	}
	granted.Timeout = c.timeoutFor(granted.Timeout)
	return granted, nil
}

func (c *conn) dial(hello wire.Connect) error {
	ctx, cancel := context.WithTimeout(c.ctx, upstreamTimeout)
	defer cancel()
	link, err := wire.Dialer{TLS: c.g.opts.TLS}.Dial(ctx, c.g.opts.Hosts, hello)
	if err != nil {
		if c.ctx.Err() == nil {
			c.g.front.Warn("the gateway closed a client: ZooKeeper does not take its session", "client", c.address, "error", err)
		}
		return err
	}
	c.link = link
	context.AfterFunc(c.ctx, link.Close)
	return nil
}

// judge ends a trial. Having authenticated, a broker first restores its watch.
// Any other client gets no request through, and learns that it has expired.
func (c *conn) judge(r request) error {
	if r.Op == wire.OpAuth || r.Op == wire.OpSASL {
		return nil
	}
	_, roots, err := wire.ParseSetWatches2(r.Body)
	inTime := c.trial.Stop()
	if !inTime || r.Op != wire.OpSetWatches2 || err != nil || !slices.ContainsFunc(roots, c.g.coversAdmin) {
		c.expire()
		return errExpired
	}
	c.trial = nil
	c.g.renewals.set(c.link.Granted.Session, proven)
	c.g.front.Renewals.Inc()
	c.g.opts.Logger.Info("gave a broker a fresh session in place of its expired one", "broker", c.address)
	return nil
}

// expireIfDue does not wait for the trial's timer: a silence on either side lasts as long, and may be noticed first.
func (c *conn) expireIfDue() {
	isDue := !c.trialEnd.IsZero() && !time.Now().Before(c.trialEnd)
	if isDue && c.g.renewals.get(c.link.Granted.Session) == onTrial {
		c.expire()
	}
}

func (c *conn) expire() {
	c.g.renewals.set(c.link.Granted.Session, ordinary)
	c.end(errExpired)
}

// trustLevel is what the gateway knows of a session.
type trustLevel uint8

const (
	trusted  trustLevel = iota // never replaced
	onTrial                    // replaced, and its client has not shown what it is
	ordinary                   // replaced, and its client is to be told that it expired
	proven                     // replaced, and its client is a broker
)

// renewals remembers the replaced sessions, across connections.
type renewals struct {
	mu       sync.Mutex
	sessions map[int64]trustLevel
}

func (r *renewals) get(session int64) trustLevel {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sessions[session]
}

func (r *renewals) set(session int64, s trustLevel) {
	r.mu.Lock()
	defer r.mu.Unlock()
	// A trial may still run out on a connection that the broker has left.
	if r.sessions[session] == proven {
		return
	}
	// An entry matters only until its trial is over and its client has reconnected.
	if r.sessions == nil || len(r.sessions) >= maxRenewals {
		r.sessions = map[int64]trustLevel{}
	}
	r.sessions[session] = s
}
