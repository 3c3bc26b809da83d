package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"geosync/configs"
	"geosync/internal/status"
	"geosync/internal/status/report"
	"geosync/internal/wait"
)

const (
	maxAnswerBytes = 1 << 30
	// statusTimeout is how long a dead sidecar may delay the choice of another.
	statusTimeout = 5 * time.Second
	settlePause   = 100 * time.Millisecond
)

// Call uses a route of the sidecar at an API URL. It repeats no request that was admitted.
func Call[In, Out any](ctx context.Context, c *Client, api string, route Route[In, Out], in In) (out Out, err error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	if !route.Shared || c.Proof == nil {
		return send(ctx, c, api, route, in, "")
	}
	proof, _ := c.Proof(ctx, api, false) // none is needed where the file names no caller
	out, err = send(ctx, c, api, route, in, proof)
	if !errors.As(err, new(Unproven)) {
		return out, err
	}
	proof, err = c.Proof(ctx, api, true)
	if err != nil {
		return out, fmt.Errorf("%s wants a proof of this sidecar: %w", api, err)
	}
	return send(ctx, c, api, route, in, proof)
}

// Unproven is the error of a call that lacked a credential.
type Unproven struct{ error }

func send[In, Out any](ctx context.Context, c *Client, api string, route Route[In, Out], in In, proof string) (out Out, err error) {
	body, err := requestBody(&in)
	if err != nil {
		return out, err
	}
	if stream, ok := body.(io.Closer); ok {
		defer stream.Close()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, api+route.Path, body)
	if err != nil {
		return out, err
	}
	request.Header.Set("Content-Type", contentType(&in))
	c.sign(request, route.Open)
	if proof != "" {
		request.Header.Set(proofHeader, proof)
	}
	response, err := c.Do(request)
	if err != nil {
		return out, fmt.Errorf("%s: %w", api, plain(err))
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return out, refusalOf(response, api, route.Path)
	}
	if err := readAnswer(response.Body, &out, maxAnswerBytes); err != nil {
		return out, fmt.Errorf("%s: cannot read the answer: %w", api, plain(err))
	}
	return out, nil
}

// reasonOf returns a sidecar's own words, or else the others.
func reasonOf(response *http.Response, others string) string {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxBodyBytes)) // a part has no reason
	if bytes.HasPrefix(body, []byte("Client sent an HTTP request to an HTTPS server")) {
		return others + ", since the sidecar has TLS and was called without it"
	}
	var f failure
	_ = json.Unmarshal(body, &f) // nor has a proxy's page
	return cmp.Or(f.Error, others)
}

func refusalOf(response *http.Response, api, path string) error {
	err := errors.New(reasonOf(response, fmt.Sprintf("%s answers HTTP %d to %s", api, response.StatusCode, path)))
	if response.StatusCode == http.StatusUnauthorized {
		return Unproven{err}
	}
	return err
}

// requestBody keeps JSON in memory, so that it has a length and goes out with its headers.
func requestBody(in any) (io.Reader, error) {
	if _, ok := in.(Stream); !ok {
		body := new(bytes.Buffer)
		return body, encode(body, in)
	}
	body, send := io.Pipe()
	go func() { send.CloseWithError(encode(send, in)) }()
	return body, nil
}

// readAnswer passes over unknown fields, since a later release may add some.
func readAnswer(r io.Reader, document any, limit int64) error {
	if stream, ok := document.(Stream); ok {
		return stream.Decode(r)
	}
	return json.NewDecoder(io.LimitReader(r, limit)).Decode(document)
}

// plain drops what a transport's error repeats of the request.
func plain(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no answer in time")
	}
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return urlErr.Err
	}
	return err
}

// Statuses asks all sidecars of these clusters at once, so that dead ones cost
// one timeout between them.
func (c *Client) Statuses(ctx context.Context, clusters ...configs.Cluster) []report.Cluster {
	var calls sync.WaitGroup
	var answered []report.Cluster
	for _, cluster := range clusters {
		answers := make([]report.Answer, len(cluster.APIs))
		answered = append(answered, report.Cluster{Name: cluster.Name, Sidecars: answers})
		for i, url := range cluster.APIs {
			calls.Go(func() {
				if sidecar, err := c.Status(ctx, url); err != nil {
					answers[i] = report.Answer{API: url, Error: err.Error()}
				} else {
					answers[i] = report.Answer{API: url, Status: &sidecar}
				}
			})
		}
	}
	calls.Wait()
	return answered
}

// SettleTime is the most that Settled waits. Oxia's client can take several seconds to return to a sidecar.
const SettleTime = 10 * time.Second

// Settled is Statuses, but gives a new leader half of the time that is left to check its brokers.
func (c *Client) Settled(ctx context.Context, clusters ...configs.Cluster) []report.Cluster {
	patience := SettleTime
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2)
	}
	isChecking := func(a report.Answer) bool { return a.Status != nil && a.Status.Checking }
	settled := make([]report.Cluster, len(clusters))
	var calls sync.WaitGroup
	for i, cluster := range clusters {
		calls.Go(func() {
			for until := time.Now().Add(patience); ; {
				settled[i] = c.Statuses(ctx, cluster)[0]
				if !slices.ContainsFunc(settled[i].Sidecars, isChecking) || time.Now().After(until) || !wait.Sleep(ctx, settlePause) {
					return
				}
			}
		})
	}
	calls.Wait()
	return settled
}

// Sidecars returns those of a cluster that answer, its leader first. It fails
// if none does.
func (c *Client) Sidecars(ctx context.Context, cluster configs.Cluster) ([]report.Answer, error) {
	ctx, cancel := context.WithTimeout(ctx, min(cmp.Or(c.Timeout, statusTimeout), statusTimeout))
	defer cancel()
	found := report.Elect(c.Statuses(ctx, cluster)[0])
	var up []report.Answer
	for _, answer := range found.Sidecars {
		if answer.API == found.Leader {
			up = append([]report.Answer{answer}, up...)
		} else if answer.Status != nil {
			up = append(up, answer)
		}
	}
	if first := found.Sidecars[0]; len(up) == 0 {
		return nil, fmt.Errorf("cluster %s is unreachable: %s: %s", cluster.Name, first.API, first.Error)
	}
	return up, nil
}

// Leader returns the sidecar that leads a cluster.
func (c *Client) Leader(ctx context.Context, cluster configs.Cluster) (report.Answer, error) {
	up, err := c.Sidecars(ctx, cluster)
	if err != nil {
		return report.Answer{}, err
	}
	if s := up[0].Status; s.Role != status.Leader {
		return report.Answer{}, fmt.Errorf("cluster %s has no leader: %s",
			cluster.Name, cmp.Or(s.Reason, "its standby names "+s.Leader+", which does not answer or is not in this file"))
	}
	return up[0], nil
}
