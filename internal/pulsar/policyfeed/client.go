package policyfeed

import (
	"errors"
	"sync"

	"github.com/apache/pulsar-client-go/pulsar"
)

var errClosed = errors.New("the client is closed")

// SharedClient serves many feeds, and connects only once one of them has a topic to read.
type SharedClient struct {
	Connect func() (pulsar.Client, error)

	mu     sync.Mutex
	client pulsar.Client
	closed bool
}

// get refuses after Close, since a Sync that was given up can still be opening its feed.
func (c *SharedClient) get() (_ pulsar.Client, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errClosed
	}
	if c.client == nil {
		c.client, err = c.Connect()
	}
	return c.client, err
}

// Close leaves the client to close by itself, since a broker may be dead.
func (c *SharedClient) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.client != nil {
		go c.client.Close()
	}
}
