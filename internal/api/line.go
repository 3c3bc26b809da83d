package api

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	lineProtocol = "geosync"
	// lineWriteTimeout frees a line whose other end has stopped reading.
	lineWriteTimeout = 10 * time.Second
)

var errNotLeading = errors.New("it does not lead in that term")

// Line is a route for the other sidecars of this cluster, whose calls share one
// connection and are answered in any order. That spares each the cost of a request.
type Line[In, Out any] struct{ Path string }

// frame is a call or its answer.
type frame[T any] struct {
	ID   uint64
	Body T
	// TurnedAway says that the call was not looked at, since the line's token admits no more.
	TurnedAway bool
}

// HandleLine adds a line. Its token is checked again for each call.
func HandleLine[In, Out any](routes *Routes, line Line[In, Out], admits func(token string) bool, serve func(context.Context, In) Out) {
	routes.add(endpoint{pattern: "POST " + line.Path, private: true}, func(w http.ResponseWriter, r *http.Request) {
		token := bearer(r)
		if !admits(token) {
			fail(w, http.StatusForbidden, errNotLeading)
			return
		}
		w.Header().Set("Connection", "Upgrade")
		w.Header().Set("Upgrade", lineProtocol)
		w.WriteHeader(http.StatusSwitchingProtocols)
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		defer context.AfterFunc(r.Context(), func() { _ = conn.Close() })()

		var sending sync.Mutex
		answers := gob.NewEncoder(conn)
		answer := func(call frame[In]) {
			reply := frame[Out]{ID: call.ID, TurnedAway: !admits(token)}
			if !reply.TurnedAway {
				reply.Body = serve(r.Context(), call.Body)
			}
			sending.Lock()
			defer sending.Unlock()
			_ = conn.SetWriteDeadline(time.Now().Add(lineWriteTimeout))
			if answers.Encode(reply) != nil {
				_ = conn.Close()
			}
		}
		receive(buffered, func(call frame[In]) { go answer(call) })
	})
}

// receive returns once the connection has ended, or has brought what is no frame.
func receive[T any](conn io.Reader, take func(frame[T])) {
	limited := &io.LimitedReader{R: conn}
	frames := gob.NewDecoder(limited)
	for {
		limited.N = maxRequestBytes
		var f frame[T]
		if frames.Decode(&f) != nil {
			return
		}
		take(f)
	}
}
