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
)

const maxAnswerBytes = 1 << 30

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
