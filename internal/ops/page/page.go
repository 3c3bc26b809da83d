// Package page serves the status page: one HTML document, with no script, that
// shows the whole federation as one sidecar sees it. Its policy can so forbid all
// scripts, and no user's text can run. Its viewers share one call to each peer.
package page

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"net/http"
	"strings"
	"time"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/ops/history"
	"geosync/internal/ops/holds"
	"geosync/internal/status"
	"geosync/policy"
)

const refreshSeconds = 5

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string

	layout = template.Must(template.New("page").Funcs(template.FuncMap{
		"style": func() template.CSS { return template.CSS(style) },
		"text":  text, "value": value, "count": display.Count, "when": when, "command": command, "setting": policy.ReadableField,
	}).Parse(markup))

	styleSum = sha256.Sum256([]byte(style))
	// The one image is an empty icon, which spares the browser a request for it.
	contentPolicy = "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(styleSum[:]) +
		"'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

// Options connect the page to the sidecars, each named by its API URL.
type Options struct {
	// Cluster, API and Version are those of the sidecar that serves the page.
	Cluster, API, Version string
	Config                func() *configs.Config
	// Each is asked for with a viewer's token, which may be empty.
	Status    func(ctx context.Context, api, token string) (status.Sidecar, error)
	Holds     func(ctx context.Context, api, token string) ([]holds.Hold, error)
	Conflicts func(ctx context.Context, api, token string) ([]holds.Conflict, error)
	// Changes gives the latest on this sidecar's cluster, newest first.
	Changes func() []history.Change
}

// Page is safe for concurrent use.
type Page struct {
	options   Options
	statuses  *cache[status.Sidecar]
	holds     *cache[[]holds.Hold]
	conflicts *cache[[]holds.Conflict]
	changes   *cache[[]history.Change]
}

// New returns a page that asks nobody until it is viewed.
func New(o Options) *Page {
	return &Page{
		options:   o,
		statuses:  newCache[status.Sidecar](statusPace),
		holds:     newCache[[]holds.Hold](listPace),
		conflicts: newCache[[]holds.Conflict](listPace),
		changes:   newCache[[]history.Change](statusPace),
	}
}

func (p *Page) latestChanges(context.Context) ([]history.Change, error) {
	return p.options.Changes(), nil
}

// Serve answers with the page. Without mayRead, that shows no more than the
// sidecars' open routes do.
func (p *Page) Serve(w http.ResponseWriter, r *http.Request, mayRead bool) {
	if r.URL.Query().Has("sign-in") {
		signIn(w, mayRead)
		return
	}
	v := newView(p.gather(r.Context(), mayRead, token(r)), time.Now())
	v.Cluster = p.options.Cluster
	v.Version = p.options.Version
	v.MayRead = mayRead
	if mayRead {
		changes, _ := p.changes.get(r.Context(), p.options.API, 0, p.latestChanges) // it never fails
		v.Changes = viewChanges(changes)
	}
	if !r.URL.Query().Has("paused") {
		v.RefreshSeconds = refreshSeconds
	}
	var body bytes.Buffer
	if err := layout.Execute(&body, v); err != nil {
		http.Error(w, "cannot render the page: "+err.Error(), http.StatusInternalServerError)
		return
	}
	setHeaders(w)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = body.WriteTo(w) // fails only if the viewer has left
}

// signIn has the browser ask for a token, which it then sends with each request
// for the page.
func signIn(w http.ResponseWriter, mayRead bool) {
	setHeaders(w)
	if mayRead {
		w.Header().Set("Location", "./") // relative, for a proxy that serves the page under a prefix
		w.WriteHeader(http.StatusSeeOther)
		return
	}
	w.Header().Set("WWW-Authenticate", `Basic realm="geosync", charset="UTF-8"`)
	http.Error(w, "Give any user name, and a token as the password.\n"+
		"If the configuration has no token, open the page from the sidecar's own host.", http.StatusUnauthorized)
}

func token(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	_, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.TrimSpace(bearer)
}

func setHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
}
