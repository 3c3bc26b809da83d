package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"reflect"
	"strings"
	"time"

	"geosync/configs"
	"geosync/internal/strictjson"
	"geosync/internal/wait"
)

const (
	// longestCall bounds a route's whole exchange, a large backup's included.
	longestCall     = time.Hour
	maxRequestBytes = 64 << 20
	// maxOpenBytes bounds the request of a caller who may be anyone.
	maxOpenBytes = 256 << 10

	jsonMedia = "application/json"
)

// Route is a POST that takes In and gives Out. Both travel as JSON, unless
// their pointer is a Stream.
type Route[In, Out any] struct {
	Path string
	Does string // a sentence, for OpenAPI
	// Open routes name no key, change nothing and cost next to nothing, so anyone may call them.
	Open bool
	// Shared routes reveal no document and change nothing. They admit readers and other
	// sidecars, and anyone if the file names no caller.
	Shared bool
	// Reads admits readers. A route that is none of these needs an operator, and is logged.
	Reads bool
	// Leader routes are passed on to the leader by a standby that is in touch with it.
	Leader bool
	// Conceal takes from the answer to a reader what may be a secret.
	Conceal func(*Out)
	// Quiet logs a call only if it is refused.
	Quiet bool
	// Names returns what the log says a call was about, as pairs of a name and a
	// value: never a document. Out may be zero.
	Names func(In, Out) []any
	// Optional takes an empty body for {}.
	Optional bool

	sibling bool // its caller has been admitted already
}

// Stream is a document with an encoding of its own, which bounds its own size.
// One that is a request refuses all that it does not know, as strictjson does.
type Stream interface {
	Encode(io.Writer) error
	Decode(io.Reader) error
}

// Routes is the routes that a sidecar's parts add to its API.
type Routes struct {
	endpoints []endpoint
	gate      Gate
	relay     *Relay // nil if no call is passed on
	logger    *slog.Logger
	strangers wait.Limiter
}

// NewRoutes returns an empty set behind a gate. Add to it before NewHandler.
func NewRoutes(gate Gate, logger *slog.Logger) *Routes {
	return &Routes{gate: gate, logger: logger, strangers: wait.Limiter{Most: maxStrangerLines, Per: time.Minute}}
}

func (routes *Routes) add(e endpoint, handler http.HandlerFunc) {
	e.handler = handler
	routes.endpoints = append(routes.endpoints, e)
}

// failure is the body of every answer but 200.
type failure struct {
	Error string `json:"error"`
}

func fail(w http.ResponseWriter, code int, err error) {
	body, _ := json.Marshal(failure{err.Error()}) // a string always encodes
	write(w, code, jsonMedia, body)
}

func (route Route[In, Out]) endpoint() endpoint {
	e := endpoint{
		pattern: "POST " + route.Path, does: route.Does, role: configs.Operator,
		in: reflect.TypeFor[In](), optional: route.Optional, answers: maps.Clone(postErrors),
	}
	if route.Open {
		e.role = anyone
		maps.DeleteFunc(e.answers, func(code int, _ answer) bool { return code != http.StatusBadRequest && code != http.StatusConflict })
	} else if route.Reads || route.Shared {
		e.role = configs.Reader
	}
	e.answers[http.StatusOK] = giving[Out]()
	return e
}

// Handle adds a route. An error from serve is answered with 409 and its text.
func Handle[In, Out any](routes *Routes, route Route[In, Out], serve func(context.Context, In) (Out, error)) {
	routes.add(route.endpoint(), handler(routes, route, serve))
}

func handler[In, Out any](routes *Routes, route Route[In, Out], serve func(context.Context, In) (Out, error)) http.HandlerFunc {
	e := route.endpoint()
	return func(w http.ResponseWriter, r *http.Request) {
		var who configs.Caller
		anonymous := route.Open || route.Shared && !routes.gate.authenticates()
		if !anonymous && !route.sibling && (!route.Shared || !routes.gate.isSidecar(r)) {
			var no *refusal
			who, no = routes.gate.admit(r, bearer(r), e.role)
			if no != nil {
				routes.audit(r, who, refused, route.refusedNames(r.Body), no)
				if no.code == http.StatusUnauthorized {
					w.Header().Set("WWW-Authenticate", "Bearer")
				}
				fail(w, no.code, no)
				return
			}
			extend(w)
			if route.Leader && routes.passToLeader(w, r, who) {
				return
			}
		}
		if anonymous {
			r.Body = http.MaxBytesReader(w, r.Body, maxOpenBytes)
		}
		logged := e.role == configs.Operator && !route.Quiet
		var in In
		if err := route.read(w, r, &in); err != nil {
			err = fmt.Errorf("cannot read the request: %w", Unlogged{err})
			if logged {
				routes.audit(r, who, failed, nil, err)
			}
			if !anonymous { // a caller that is still sending would get a reset in place of the reason
				_, _ = io.Copy(io.Discard, io.LimitReader(r.Body, maxAnswerBytes))
			}
			fail(w, http.StatusBadRequest, err)
			return
		}
		extend(w)   // an open route may wait long too, but not for its caller
		if logged { // in case the sidecar dies before the call ends
			routes.audit(r, who, begun, route.names(in, *new(Out)), nil)
		}
		out, err := serve(context.WithValue(r.Context(), callerKey{}, who.Name), in)
		if err != nil {
			if logged {
				routes.audit(r, who, failed, route.names(in, out), err)
			}
			fail(w, http.StatusConflict, err)
			return
		}
		if logged {
			routes.audit(r, who, done, route.names(in, out), nil)
		}
		if who.Role == configs.Reader && route.Conceal != nil {
			route.Conceal(&out)
		}
		setHeaders(w, contentType(&out))
		_ = encode(w, &out) // a caller that gets only a part cannot decode it
	}
}

// HandleSibling adds a route for the other sidecars of this cluster, which show a token of their own.
func HandleSibling[In, Out any](routes *Routes, route Route[In, Out], admits func(token string) bool, serve func(context.Context, In) (Out, error)) {
	route.sibling, route.Quiet = true, true
	admitted := handler(routes, route, serve)
	routes.add(endpoint{pattern: "POST " + route.Path, private: true}, func(w http.ResponseWriter, r *http.Request) {
		if !admits(bearer(r)) {
			fail(w, http.StatusForbidden, errNotLeading)
			return
		}
		admitted(w, r)
	})
}

func (route Route[In, Out]) names(in In, out Out) []any {
	if route.Names == nil {
		return nil
	}
	return route.Names(in, out)
}

// refusedNames returns what a refused request names, if it is small and JSON.
func (route Route[In, Out]) refusedNames(body io.Reader) []any {
	var in In
	if route.Names == nil || contentType(&in) != jsonMedia {
		return nil
	}
	data, err := io.ReadAll(io.LimitReader(body, maxRefusedBytes))
	if err != nil || strictjson.Unmarshal(data, &in) != nil {
		return nil
	}
	return route.Names(in, *new(Out))
}

// read is how every route takes its request. It passes over no part of it.
func (route Route[In, Out]) read(w http.ResponseWriter, r *http.Request, in *In) error {
	if query := r.URL.RawQuery; query != "" {
		name, _, _ := strings.Cut(query, "=")
		return fmt.Errorf("the URL has the parameter %.80q; a POST takes its fields only in its body", name)
	}
	if stream, ok := any(in).(Stream); ok {
		return stream.Decode(r.Body)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
	if err != nil {
		return err
	}
	if route.Optional && len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	return strictjson.Unmarshal(body, in)
}

func extend(w http.ResponseWriter) {
	control := http.NewResponseController(w)
	deadline := time.Now().Add(longestCall)
	_ = control.SetReadDeadline(deadline) // these fail only where there is none
	_ = control.SetWriteDeadline(deadline)
}

// ErrNotFound, inside an error of HandleGet's serve, is answered with 404.
var ErrNotFound = errors.New("not found")

// HandleGet adds an open GET of prefix/NAME. An error from serve is answered
// with 503 and its text.
func HandleGet[Out any](routes *Routes, prefix, does string, serve func(name string) (Out, error)) {
	routes.add(endpoint{pattern: "GET " + prefix + "/{name}", does: does, role: anyone, answers: map[int]answer{
		http.StatusOK:                 giving[Out](),
		http.StatusNotFound:           failing("Nothing has that name."),
		http.StatusServiceUnavailable: failing("This sidecar cannot say now."),
	}}, func(w http.ResponseWriter, r *http.Request) {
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

// HandlePage adds a page that anyone may GET, under a GET pattern of http.ServeMux.
// It is to show documents only if mayRead. A browser gives its token as the
// password of HTTP Basic, which no other route takes: it would send that for any site.
func (routes *Routes) HandlePage(pattern string, serve func(w http.ResponseWriter, r *http.Request, mayRead bool)) {
	routes.add(endpoint{
		pattern: pattern, role: anyone,
		does: "Serves a page for people, which shows documents only to a reader.",
		answers: map[int]answer{
			http.StatusOK:           {means: "The page.", media: "text/html"},
			http.StatusSeeOther:     text("With ?sign-in: the caller is a reader, and is sent to the page."),
			http.StatusUnauthorized: text("With ?sign-in: a challenge for HTTP Basic."),
		},
	}, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		token := cmp.Or(bearer(r), password)
		who, no := routes.gate.admit(r, token, configs.Reader)
		if no != nil && token != "" {
			routes.audit(r, who, refused, nil, no)
		}
		serve(w, r, no == nil)
	})
}

func contentType(document any) string {
	if _, ok := document.(Stream); ok {
		return "application/octet-stream"
	}
	return jsonMedia
}

func encode(w io.Writer, document any) error {
	if stream, ok := document.(Stream); ok {
		return stream.Encode(w)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}
