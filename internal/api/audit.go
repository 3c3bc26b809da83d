package api

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"geosync/configs"
)

// What became of a call.
const (
	begun   = "begun"
	done    = "done"
	failed  = "failed"
	refused = "refused"
)

const (
	// A refused caller may be anyone, so it decides little of what is read and logged.
	maxRefusedBytes = 4 << 10
	maxErrorRunes   = 1000
	// Beyond this many in a minute, strangers would drown the operators' lines.
	maxStrangerLines = 100
)

// Unlogged wraps an error that may quote a document. Its caller gets the text, and the log does not.
type Unlogged struct{ Err error }

func (u Unlogged) Error() string { return u.Err.Error() }
func (u Unlogged) Unwrap() error { return u.Err }

type callerKey struct{}

// Caller returns the name of whoever made the call that a route is serving, or "".
func Caller(ctx context.Context) string {
	name, _ := ctx.Value(callerKey{}).(string)
	return name
}

// audit logs a call. Named is what it was about, as pairs of a name and a value.
func (routes *Routes) audit(r *http.Request, who configs.Caller, outcome string, named []any, err error) {
	line := []any{"route", r.URL.Path, "caller", r.RemoteAddr, "who", who.Name, "role", string(who.Role), "outcome", outcome}
	if wasPassedOn(r) {
		line = append(line, "via", fmt.Sprintf("%.200s", strings.Join(r.Header.Values(hopsHeader), " ")))
	}
	level := slog.LevelInfo
	if outcome == refused {
		level = slog.LevelWarn
	}
	if outcome == refused && who.Name == "" {
		suppressed, ok := routes.strangers.Allow(time.Now())
		if !ok {
			return
		} else if suppressed > 0 {
			line = append(line, "suppressed", suppressed)
		}
	}
	var reason any
	if err != nil {
		text := err.Error()
		if unlogged, ok := errors.AsType[Unlogged](err); ok {
			text = strings.ReplaceAll(text, unlogged.Error(), "[not logged]")
		}
		reason = fmt.Sprintf("%.*s", maxErrorRunes, text)
	}
	record := slog.NewRecord(time.Now(), level, "an operator's call", 0)
	record.Add(append(append(line, named...), "error", reason)...)
	_ = routes.logger.Handler().Handle(r.Context(), record) // past the logger, so that no level hides it
}
