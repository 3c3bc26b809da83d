package lab

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

const (
	requestTimeout = time.Minute
	maxRedirects   = 10
)

// Admin calls a broker's REST API, or a sidecar's. It never repeats a request.
type Admin struct {
	URL string

	client *http.Client
}

// newAdmin follows redirects only to addresses that own accepts:
// following one to another cluster would act on that cluster's copy.
func newAdmin(url string, own func(addr string) bool) *Admin {
	return &Admin{URL: url, client: &http.Client{
		Timeout: requestTimeout,
		// net/http silently repeats a request that fails on a reused connection.
		Transport: &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if !own(next.URL.Host) || len(via) > maxRedirects {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}}
}

// Do sends a request to a full path, such as /admin/v2/tenants, and returns any status without error.
// A body of string or []byte is sent as it is, nil is none, and anything else is sent as JSON.
func (a *Admin) Do(ctx context.Context, method, path string, body any) (status int, reply []byte, err error) {
	var content []byte
	switch body := body.(type) {
	case nil:
	case string:
		content = []byte(body)
	case []byte:
		content = body
	default:
		content, err = json.Marshal(body)
		if err != nil {
			return 0, nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, a.URL+path, bytes.NewReader(content))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

// Call is Do for a request that should succeed: any status but 2xx is a *StatusError.
// A reply that is not empty is decoded into result, unless that is nil.
func (a *Admin) Call(ctx context.Context, method, path string, body, result any) error {
	status, reply, err := a.Do(ctx, method, path, body)
	if err != nil {
		return err
	}
	if status/100 != 2 {
		return &StatusError{Request: method + " " + a.URL + path, Status: status, Reply: string(reply)}
	}
	if result == nil || len(reply) == 0 {
		return nil
	}
	if err := json.Unmarshal(reply, result); err != nil {
		return fmt.Errorf("%s %s%s: %w", method, a.URL, path, err)
	}
	return nil
}

// StatusError is a reply other than 2xx.
type StatusError struct {
	Request string
	Status  int
	Reply   string
}

func (e *StatusError) Error() string {
	return fmt.Sprintf("%s: status %d: %.500s", e.Request, e.Status, e.Reply)
}
