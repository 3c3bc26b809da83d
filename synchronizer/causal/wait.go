package causal

import (
	"context"
	"fmt"
	"time"

	"geosync/policy/merge"
)

// Wait is what one cluster's leader is to wait for.
type Wait struct {
	// Token asks for one write. Sources then only says which links to blame.
	Token *Token `json:"token,omitempty"`
	// Sources asks for all that these clusters' logs hold now.
	Sources []string `json:"sources,omitempty"`
	// Adopted asks that all changes in the store so far are in the log.
	Adopted bool `json:"adopted,omitempty"`
	// Sighted asks the same of the brokers' mirrored objects, and Copied also that they have what the log says of those.
	Sighted bool `json:"sighted,omitempty"`
	Copied  bool `json:"copied,omitempty"`
	// Heard asks only that every broker has what is applied now.
	Heard bool `json:"heard,omitempty"`
	// Unwatched, with Heard, is how many brokers the gateways know to have no watch.
	Unwatched int `json:"unwatched,omitempty"`
	// IfHealthy stands for every source whose link is not paused. It fails at once
	// while the log or a link is not well.
	IfHealthy bool `json:"ifHealthy,omitempty"`
	// Latest asks only what the key at this path has seen.
	Latest string `json:"latest,omitempty"`
	// Seconds is the limit; not a deadline, since clocks differ.
	Seconds float64 `json:"seconds"`
}

// Verdict is how a Wait stands.
type Verdict struct {
	Done   bool          `json:"done"`
	Final  bool          `json:"final,omitempty"` // only an operator can change it
	Reason string        `json:"reason,omitempty"`
	Seen   []merge.Stamp `json:"seen,omitempty"` // answers Latest
}

// Timeout is the error of a wait that ran out of time, with what was missing.
type Timeout string

func (t Timeout) Error() string { return "timed out: " + string(t) }

// Held is the verdict on a token whose key is held.
func Held(key, cluster, hold string) Verdict {
	return Verdict{Final: true, Reason: fmt.Sprintf("held: %s has the write, but holds a change of %s (%s), so it may not show; see `geosync holds --cluster %[1]s`", cluster, key, hold)}
}

const (
	defaultLimit = 30 * time.Second
	// MaxLimit is the longest that a sidecar waits.
	MaxLimit = 30 * time.Minute
	// answerTime is how much longer than its callee a caller waits, to hear what was missing.
	answerTime = time.Second
)

// Limit ends ctx after so many seconds, within bounds.
func Limit(ctx context.Context, seconds float64) (context.Context, context.CancelFunc) {
	if seconds == 0 {
		return context.WithTimeout(ctx, defaultLimit)
	}
	return context.WithTimeout(ctx, time.Duration(min(max(seconds, 0), MaxLimit.Seconds())*float64(time.Second)))
}

// Relay prepares a wait for another sidecar, whose answer the returned context
// outlasts.
func Relay(ctx context.Context, w Wait) (context.Context, Wait, context.CancelFunc) {
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(MaxLimit)
	}
	left := max(time.Until(deadline), time.Millisecond)
	w.Seconds = left.Seconds()
	if w.IfHealthy { // nobody reads its reason
		return ctx, w, func() {}
	}
	call, cancel := context.WithTimeout(context.WithoutCancel(ctx), left+answerTime)
	stop := context.AfterFunc(ctx, func() {
		if time.Now().Before(deadline) {
			cancel()
		}
	})
	return call, w, func() {
		stop()
		cancel()
	}
}
