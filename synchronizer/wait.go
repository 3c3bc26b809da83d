package synchronizer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/internal/status"
	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/causal"
)

// recheckInterval covers what announces nothing, such as a link that starts.
const recheckInterval = 100 * time.Millisecond

const revoking = "the revocation of a topic's grant has yet to be confirmed"

// Wait returns nil once this cluster's store shows what w asks for. It waits on
// one leader after another, and if ctx ends first, says what was missing.
func (s *Synchronizer) Wait(ctx context.Context, w causal.Wait) error {
	_, err := s.verdict(ctx, w)
	return err
}

// Latest returns what a key has seen, as the leader has it: a standby's own
// record may be behind the store. Past the log there is no answer.
func (s *Synchronizer) Latest(ctx context.Context, path string) ([]merge.Stamp, error) {
	if s.Bypassed() {
		return nil, nil
	}
	verdict, err := s.verdict(ctx, causal.Wait{Latest: path})
	return verdict.Seen, err
}

func (s *Synchronizer) leaderless() causal.Verdict {
	return causal.Verdict{Reason: s.options.Cluster + " has no leader: " + s.Status().Reason}
}

func (s *Synchronizer) verdict(ctx context.Context, w causal.Wait) (causal.Verdict, error) {
	for {
		s.mu.Lock()
		t, leader, changed := s.term, s.leader, s.changed.Next()
		served := t != nil && t.served
		s.mu.Unlock()
		var verdict causal.Verdict
		switch {
		case served:
			verdict = t.wait(ctx, w)
		case t == nil && leader.Term != "" && (leader.ready || !w.IfHealthy):
			verdict = s.forwardWait(ctx, leader, w)
		default:
			verdict = s.leaderless()
		}
		if verdict.Done {
			return verdict, nil
		}
		if verdict.Final || w.IfHealthy {
			return verdict, errors.New(verdict.Reason)
		}
		if !wait.Until(ctx, recheckInterval, changed) {
			return verdict, causal.Timeout(verdict.Reason)
		}
	}
}

// wait lasts until it has a verdict, or ctx or the term ends.
func (t *term) wait(ctx context.Context, w causal.Wait) causal.Verdict {
	verdict := t.waitForLog(ctx, w)
	// The mirror comes second, since it heeds only the namespaces that are logged.
	if verdict.Done && (w.Sighted || w.Copied) && t.options.FlushMirror != nil {
		if err := t.options.FlushMirror(ctx, w.Copied); err != nil {
			return causal.Verdict{Reason: fmt.Sprintf("the mirror of %s is behind: %v", t.options.Cluster, err)}
		}
	}
	return verdict
}

func (t *term) waitForLog(ctx context.Context, w causal.Wait) causal.Verdict {
	for w.Adopted && !t.options.Store.Flush(ctx) {
		if !wait.Sleep(ctx, recheckInterval) {
			return causal.Verdict{Reason: t.options.Cluster + " cannot watch its store"}
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	began, touches, applied := time.Now(), t.core.Touches(), t.core.Applied()
	for t.ctx.Err() == nil {
		verdict := t.judge(w, began, touches)
		if verdict.Done && w.Heard && t.options.Lacking != nil {
			verdict.Reason, verdict.Final = t.options.Lacking(applied, w.Unwatched)
			verdict.Done = verdict.Reason == ""
		}
		if verdict.Done || verdict.Final || ctx.Err() != nil {
			return verdict
		}
		progress := t.progress.Next()
		t.mu.Unlock()
		wait.Until(ctx, recheckInterval, progress)
		t.mu.Lock()
	}
	return causal.Verdict{Reason: "the leader of " + t.options.Cluster + " has changed"}
}

// judge says how a wait stands. The caller holds mu.
func (t *term) judge(w causal.Wait, began time.Time, touches uint64) causal.Verdict {
	if w.Adopted && !t.core.Adopted(touches) {
		return causal.Verdict{Reason: t.options.Cluster + " has not yet logged the changes in its store"}
	}
	if w.Latest != "" {
		return causal.Verdict{Done: true, Seen: t.core.Record(w.Latest).Entry.State.Seen}
	}
	// A topic's last revocation shows only once its cluster has seen the topic stay.
	patient := time.Since(began) < 2*policy.DeleteTime
	if w.Token != nil {
		switch arrived, reason := t.core.Arrived(w.Token.Path, w.Token.Stamps); {
		case !arrived:
			return causal.Verdict{Final: slices.ContainsFunc(w.Sources, t.observes), Reason: t.describeLinks(w.Sources)}
		case reason == hold.Revocation && patient:
			return causal.Verdict{Reason: revoking}
		case reason == hold.Separated:
			return causal.Verdict{Final: true, Reason: fmt.Sprintf("separated: %s has its own %s", t.options.Cluster, keyname.Of(w.Token.Path))}
		case reason != "":
			return causal.Held(keyname.Of(w.Token.Path), t.options.Cluster, reason)
		}
		return causal.Verdict{Done: true}
	}
	if w.IfHealthy {
		w.Sources = nil
		for _, link := range t.linkStatus() {
			if link.State == status.Up {
				w.Sources = append(w.Sources, link.From)
			} else if link.State != status.Paused && link.State != status.Observing {
				return causal.Verdict{Final: true, Reason: "a link is not up"}
			}
		}
		if t.core.TailError() != nil {
			return causal.Verdict{Final: true, Reason: "the log cannot be read"}
		}
	}
	behind := slices.DeleteFunc(slices.Clone(w.Sources), func(source string) bool {
		return t.links[source] != nil && t.links[source].reaches(began)
	})
	if at := slices.IndexFunc(w.Sources, t.core.Stuck); at >= 0 && !w.IfHealthy {
		return causal.Verdict{Final: true, Reason: fmt.Sprintf("link %s:%s carries a change that is too large to log; `geosync status` names the key", w.Sources[at], t.options.Cluster)}
	}
	if len(behind) == 0 && t.core.Revoking() && patient && !w.IfHealthy && !w.Heard {
		return causal.Verdict{Reason: revoking}
	}
	if len(behind) == 0 {
		return causal.Verdict{Done: true}
	}
	paused := slices.ContainsFunc(behind, func(source string) bool { return t.switches.Pauses(source) || t.observes(source) })
	return causal.Verdict{Final: paused, Reason: t.describeLinks(behind)}
}

// describeLinks says how the links from these sources are doing.
func (t *term) describeLinks(sources []string) string {
	var parts []string
	links := t.linkStatus()
	for _, source := range sources {
		at := slices.IndexFunc(links, func(l status.Link) bool { return l.From == source })
		if at < 0 {
			parts = append(parts, fmt.Sprintf("the configuration of %s has no link from %q", t.options.Cluster, source))
			continue
		}
		link := links[at]
		text := fmt.Sprintf("link %s:%s is %s", link.From, link.To, link.State)
		if link.State == status.Up {
			text = fmt.Sprintf("link %s:%s lags", link.From, link.To)
		} else if link.Error != "" {
			text += " (" + link.Error + ")"
		}
		parts = append(parts, text)
	}
	return cmp.Or(strings.Join(parts, "; "), t.options.Cluster+" has not applied the write")
}
