package api

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"geosync/internal/config"
)

// What became of a call.
const (
	done    = "done"
	failed  = "failed"
	refused = "refused"
)

const (
	// A refused caller may be anyone, so it decides little of what is read and logged.
	maxRefusedBytes = 4 << 10
	maxErrorRunes   = 1000
)

// Unlogged wraps an error that may quote a document. Its caller gets the text, and the log does not.
type Unlogged struct{ Err error }

func (u Unlogged) Error() string { return u.Err.Error() }
func (u Unlogged) Unwrap() error { return u.Err }

// audit logs a call. Named is what it was about, as pairs of a name and a value.
func (routes *Routes) audit(r *http.Request, who config.Caller, outcome string, named []any, err error) {
	line := []any{"route", r.URL.Path, "caller", r.RemoteAddr, "who", who.Name, "role", string(who.Role), "outcome", outcome}
	level := slog.LevelInfo
	if outcome == refused {
		level = slog.LevelWarn
	}
	var reason any
	if err != nil {
		text := err.Error()
		if unlogged, ok := errors.AsType[Unlogged](err); ok {
			text = strings.ReplaceAll(text, unlogged.Error(), "[not logged]")
		}
		reason = fmt.Sprintf("%.*s", maxErrorRunes, text)
	}
	routes.logger.Log(r.Context(), level, "an operator's call", append(append(line, named...), "error", reason)...)
}
