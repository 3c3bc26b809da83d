package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"time"
)

const (
	// longestCall bounds a route's whole exchange, a large backup's included.
	longestCall     = time.Hour
	maxRequestBytes = 64 << 20
)

// Route is a POST that takes In and gives Out. Both travel as JSON, unless
// their pointer is a Stream.
type Route[In, Out any] struct {
	Path string
	// Open routes reveal no document and change nothing, so they need no token.
	Open bool
	// Changes has each call logged.
	Changes bool
	// Optional is for a request with no required field. It may be empty, and a
	// misspelt field is an error, since the call would succeed without it.
	Optional bool
}

// Stream is a document with an encoding of its own, which bounds its own size.
type Stream interface {
	Encode(io.Writer) error
	Decode(io.Reader) error
}

// Routes is the routes that a sidecar's parts add to its API.
type Routes struct {
	mux    *http.ServeMux
	gate   Gate
	logger *slog.Logger
}

// NewRoutes returns an empty set behind a gate.
func NewRoutes(gate Gate, logger *slog.Logger) *Routes {
	return &Routes{http.NewServeMux(), gate, logger}
}

// failure is the body of every answer but 200.
type failure struct {
	Error string `json:"error"`
}

func fail(w http.ResponseWriter, code int, err error) {
	body, _ := json.Marshal(failure{err.Error()}) // a string always encodes
	write(w, code, "application/json", body)
}

// Handle adds a route. An error from serve is answered with 409 and its text.
func Handle[In, Out any](routes *Routes, route Route[In, Out], serve func(context.Context, In) (Out, error)) {
	routes.mux.HandleFunc("POST "+route.Path, func(w http.ResponseWriter, r *http.Request) {
		if !route.Open {
			if code, err := routes.gate.admit(r); err != nil {
				fail(w, code, err)
				return
			}
			extend(w)
		}
		var in In
		if err := route.read(r.Body, &in); err != nil {
			fail(w, http.StatusBadRequest, errors.New("cannot read the request: "+err.Error()))
			return
		}
		extend(w) // an open route may wait long too, but not for its caller
		out, err := serve(r.Context(), in)
		if route.Changes {
			routes.logger.Info("an operator's call", "route", route.Path, "caller", r.RemoteAddr, "error", err)
		}
		if err != nil {
			fail(w, http.StatusConflict, err)
			return
		}
		setHeaders(w, contentType(&out))
		_ = encode(w, &out) // a caller that gets only a part cannot decode it
	})
}

func (route Route[In, Out]) read(body io.Reader, in *In) error {
	if !route.Optional {
		return decode(body, in, maxRequestBytes)
	}
	decoder := json.NewDecoder(io.LimitReader(body, maxBodyBytes))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(in); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func extend(w http.ResponseWriter) {
	control, deadline := http.NewResponseController(w), time.Now().Add(longestCall)
	_, _ = control.SetReadDeadline(deadline), control.SetWriteDeadline(deadline) // these fail only where there is none
}

// ErrNotFound, inside an error of HandleGet's serve, is answered with 404.
var ErrNotFound = errors.New("not found")

// HandleGet adds an open GET of prefix/NAME. An error from serve is answered
// with 503 and its text.
func HandleGet[Out any](routes *Routes, prefix string, serve func(name string) (Out, error)) {
	routes.mux.HandleFunc("GET "+prefix+"/{name}", func(w http.ResponseWriter, r *http.Request) {
		switch out, err := serve(r.PathValue("name")); {
		case errors.Is(err, ErrNotFound):
			fail(w, http.StatusNotFound, err)
		case err != nil:
			fail(w, http.StatusServiceUnavailable, err)
		default:
			setHeaders(w, contentType(&out))
			_ = encode(w, &out) // fails only if the caller has left
		}
	})
}

func contentType(document any) string {
	if _, ok := document.(Stream); ok {
		return "application/octet-stream"
	}
	return "application/json"
}

func encode(w io.Writer, document any) error {
	if stream, ok := document.(Stream); ok {
		return stream.Encode(w)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func decode(r io.Reader, document any, limit int64) error {
	if stream, ok := document.(Stream); ok {
		return stream.Decode(r)
	}
	return json.NewDecoder(io.LimitReader(r, limit)).Decode(document)
}
