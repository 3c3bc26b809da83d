// Package api is a sidecar's HTTP interface, and the client that commands use.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"geosync/internal/status"
)

const (
	healthTimeout   = 2 * time.Second
	shutdownTimeout = time.Second
)

// Options connects the routes to a sidecar.
type Options struct {
	// Status is called on every probe and scrape, concurrently, so it must
	// not wait on the network. Its result is never modified.
	Status func() status.Sidecar
	// Health returns nil while the process can serve reads.
	Health func(context.Context) error
	// Serving returns nil while the process should get clients, and its siblings may be restarted.
	Serving func() error
	// Registry, if set, is served beside the gauges derived from Status.
	Registry *prometheus.Registry
	// Routes, if set, serves the pages and the rest of /v1/.
	Routes *Routes
}

// NewHandler returns every route of a sidecar.
func NewHandler(o Options) http.Handler {
	gauges := prometheus.NewRegistry()
	gauges.MustRegister(collector(o.Status))
	metrics := prometheus.Gatherers{gauges}
	if o.Registry != nil {
		metrics = append(metrics, o.Registry)
	}
	// Only what is in this list is served or relayed, so OpenAPI leaves out nothing that others may call.
	var all Routes
	var description []byte
	get := func(path, does string, handler http.HandlerFunc, answers map[int]answer) {
		all.add(endpoint{pattern: "GET " + path, does: does, role: anyone, answers: answers}, handler)
	}
	yesOrNo := map[int]answer{http.StatusOK: text("Yes."), http.StatusServiceUnavailable: text("No, and why.")}
	get("/livez", "Says that the process works, whatever else is down.", o.serveLive, map[int]answer{http.StatusOK: text("It does.")})
	get("/servingz", "Says whether the sidecar has started, and can stand in for the others of its cluster.", o.serveServing, yesOrNo)
	get("/healthz", "Says whether the process can serve reads.", o.serveHealth, yesOrNo)
	get("/readyz", "Says whether a write would be accepted here.", o.serveReady, yesOrNo)
	get(statusPath, "Gives the status document. If the file names callers, only a reader gets the names of keys.", o.serveStatus, map[int]answer{http.StatusOK: giving[status.Sidecar]()})
	get("/metrics", "Gives Prometheus's metrics.", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}).ServeHTTP,
		map[int]answer{http.StatusOK: text("The metrics.")})
	get(openAPIPath, "Gives this description.", func(w http.ResponseWriter, _ *http.Request) {
		write(w, http.StatusOK, jsonMedia, slices.Clip(description))
	}, map[int]answer{http.StatusOK: giving[json.RawMessage]()})
	if o.Routes != nil {
		all.endpoints = append(all.endpoints, o.Routes.endpoints...)
	}
	description = openAPI(slices.DeleteFunc(slices.Clone(all.endpoints), func(e endpoint) bool { return e.private }))
	mux := http.NewServeMux()
	for _, e := range all.endpoints {
		mux.Handle(e.pattern, e.handler)
	}
	if o.Routes == nil || o.Routes.relay == nil {
		return mux
	}
	return o.Routes.inFrontOf(mux)
}

func (o Options) serveLive(w http.ResponseWriter, _ *http.Request) {
	o.Status() // it hangs with the core
	writeText(w, http.StatusOK, "ok")
}

func (o Options) serveServing(w http.ResponseWriter, _ *http.Request) {
	if err := o.Serving(); err != nil {
		writeText(w, http.StatusServiceUnavailable, status.WithoutKeys(err.Error()))
		return
	}
	writeText(w, http.StatusOK, "ok")
}

func (o Options) serveHealth(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), healthTimeout)
	defer cancel()
	if err := o.Health(ctx); err != nil {
		writeText(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	writeText(w, http.StatusOK, "ok")
}

func (o Options) serveReady(w http.ResponseWriter, _ *http.Request) {
	if s := o.Status(); !s.Ready {
		writeText(w, http.StatusServiceUnavailable, status.WithoutKeys(s.Reason))
		return
	}
	writeText(w, http.StatusOK, "ok")
}

func (o Options) serveStatus(w http.ResponseWriter, r *http.Request) {
	s := o.Status().Served()
	if o.Routes != nil && !o.Routes.gate.showsNames(r) {
		s = s.Anonymous()
		if bearer(r) != "" {
			s.Warnings = append(s.Warnings, "it does not know this caller's token, and so shows no names")
		}
	}
	body, err := json.Marshal(s)
	if err != nil {
		writeText(w, http.StatusInternalServerError, err.Error())
		return
	}
	write(w, http.StatusOK, jsonMedia, body)
}

func writeText(w http.ResponseWriter, code int, text string) {
	write(w, code, "text/plain; charset=utf-8", []byte(text))
}

func setHeaders(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}

func write(w http.ResponseWriter, code int, contentType string, body []byte) {
	setHeaders(w, contentType)
	w.WriteHeader(code)
	_, _ = w.Write(append(body, '\n')) // fails only if the caller has left
}

// serverLog keeps net/http's own lines in the sidecar's format.
type serverLog struct{ logger *slog.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.HasPrefix(text, "http: TLS handshake error") {
		l.logger.Debug(text) // every TCP probe makes one
	} else {
		l.logger.Error(text)
	}
	return len(line), nil
}

// Serve answers on a listener until ctx ends, then gives requests in flight a
// moment to finish and returns nil. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	// Shutdown knows nothing of lines, which end with this.
	requests, cancelRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelRequests()
	server := &http.Server{
		BaseContext:       func(net.Listener) context.Context { return requests },
		Handler:           handler,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       30 * time.Second,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(serverLog{logger}, "", 0),
	}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return fmt.Errorf("serve the API on %s: %w", listener.Addr(), err)
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	if server.Shutdown(grace) != nil {
		_ = server.Close() // a slow caller must not delay a handover
	}
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
