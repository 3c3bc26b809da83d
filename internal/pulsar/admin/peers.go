package admin

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"geosync/internal/wait"
	"geosync/policy"
)

const (
	knockTimeout = 3 * time.Second
	// hangUpTime is how soon a proxy with nothing behind it hangs up. A broker waits for its client to speak.
	hangUpTime = 500 * time.Millisecond
)

// record is a cluster's addresses.
type record struct{ ServiceURL, ServiceURLTLS, BrokerServiceURL, BrokerServiceURLTLS string }

func (c *Client) record(ctx context.Context, cluster string) (r record, err error) {
	err = c.get(ctx, "/v2/clusters/"+url.PathEscape(cluster), &r)
	return r, err
}

// Listening returns an address in another cluster's record at which something listens, or "". It sends nothing there.
func (c *Client) Listening(ctx context.Context, cluster string) (string, error) {
	r, err := c.record(ctx, cluster)
	if isAbsent(err) {
		return "", nil
	}
	urls := []string{r.BrokerServiceURL, r.BrokerServiceURLTLS}
	if r.BrokerServiceURL+r.BrokerServiceURLTLS == "" {
		urls = []string{r.ServiceURL, r.ServiceURLTLS}
	}
	var hosts []string
	for _, address := range urls {
		_, rest, _ := strings.Cut(address, "://")
		list, _, _ := strings.Cut(rest, "/")
		hosts = append(hosts, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ';' })...)
	}
	if len(hosts) == 0 {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, knockTimeout)
	defer cancel()
	if listening, silence := wait.Answering(ctx, hosts, knock); silence == nil {
		return listening[0], nil
	}
	return "", nil
}

func knock(ctx context.Context, host string) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", host)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetReadDeadline(time.Now().Add(hangUpTime)) // this fails only once it is closed
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		return err
	}
	return nil
}

// KeepsBacklogFor reports whether a topic has the cursor of its geo-replication to a cluster. It loads nothing.
func (c *Client) KeepsBacklogFor(ctx context.Context, t Topic, cluster string) (bool, error) {
	s, err := c.stored(ctx, t)
	if isMissing(err) {
		return false, nil
	}
	_, has := s.Cursors[replicatorMark+cluster]
	return has, err
}

// SetTopicClusters replaces a topic's own replication clusters.
func (c *Client) SetTopicClusters(ctx context.Context, t Topic, scope string, clusters []string) error {
	_, err := c.call(ctx, http.MethodPost, t.path()+"/replication?isGlobal="+strconv.FormatBool(scope == policy.GlobalScope), clusters)
	return err
}
