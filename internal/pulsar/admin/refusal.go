package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Error is a broker's refusal.
type Error struct {
	Method, Path string
	Status       int
	Reason       string // empty if the answer was not Pulsar's own, such as a proxy's
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s %s: HTTP %d: %s", e.Method, e.Path, e.Status, cmp.Or(e.Reason, http.StatusText(e.Status)))
}

// refusedWith reports whether err is a refusal with this status, and with a
// reason that contains text.
func refusedWith(err error, status int, text string) bool {
	var refusal *Error
	return errors.As(err, &refusal) && refusal.Status == status && strings.Contains(refusal.Reason, text)
}

func isAnswer(err error) bool { return err == nil || errors.As(err, new(*Error)) }

// isAbsent reports whether a broker lacks the thing, or the whole feature.
func isAbsent(err error) bool {
	return refusedWith(err, http.StatusNotFound, "") || refusedWith(err, http.StatusMethodNotAllowed, "")
}

// isMissing tells Pulsar's own 404 from a proxy's, which says nothing of a topic.
func isMissing(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Status == http.StatusNotFound && refusal.Reason != ""
}

// IsInternal reports whether a broker has answered as it does for the metadata of a missing topic, and for much else.
func IsInternal(err error) bool { return refusedWith(err, http.StatusInternalServerError, "") }

// isShut reports whether a broker refused to load a topic because of a migration mark.
func isShut(err error) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && strings.Contains(refusal.Reason, "already migrated")
}

func notServed(err error) bool {
	return errors.Is(err, ErrOtherCluster) ||
		refusedWith(err, http.StatusPreconditionFailed, "missing local cluster name") ||
		refusedWith(err, http.StatusPreconditionFailed, "does not have any clusters")
}
