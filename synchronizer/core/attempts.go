package core

import "geosync/internal/store"

// Attempts follows one write through the terms that it is offered to, so that
// its client is never told "no" about a write that may have been logged.
type Attempts struct {
	doubtTerm string // the last term that may have logged it
	reason    string
}

// Settle takes a term's reply. It returns the client's answer, or false if the
// write is to be offered again.
func (a *Attempts) Settle(term string, result store.Result, retry bool) (store.Result, bool) {
	if result.Outcome == store.InDoubt {
		a.doubtTerm = term
	}
	if result.Reason != "" {
		a.reason = result.Reason
	}
	switch {
	case retry:
		return store.Result{}, false
	case result.Outcome == store.Committed || a.doubtTerm == "":
		return result, true
	case result.Outcome == store.Refused || term == a.doubtTerm:
		// Only a later term, having looked for the write in the log, can rule it out.
		return a.GiveUp(""), true
	default:
		return result, true
	}
}

// InDoubt reports whether a term may have logged the write.
func (a *Attempts) InDoubt() bool { return a.doubtTerm != "" }

// GiveUp returns the client's answer when time is up. An empty reason stands
// for the last one that a term gave.
func (a *Attempts) GiveUp(reason string) store.Result {
	if reason == "" {
		reason = a.reason
	}
	if a.doubtTerm != "" {
		return store.Result{Outcome: store.InDoubt, Reason: reason}
	}
	return store.Result{Outcome: store.Refused, Reason: reason}
}
