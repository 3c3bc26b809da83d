package admin

import (
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
)

// isErrorPage reports whether a broker's web server has failed a request, as it does for a missing topic's metadata.
func isErrorPage(response *http.Response) bool {
	return response.StatusCode == http.StatusInternalServerError && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
}

// withHangUp lets a request close its connection. It must not have read the body, which frees that for others.
func withHangUp(ctx context.Context) (_ context.Context, hangUp func()) {
	var conn net.Conn
	trace := &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { conn = got.Conn }}
	return httptrace.WithClientTrace(ctx, trace), func() {
		if conn != nil {
			_ = conn.Close()
		}
	}
}
