package topics

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"geosync/internal/status"
	"geosync/internal/wait"
	"geosync/policy/keyname"
)

const (
	// lasting is how long a job fails before it is reported.
	lasting = 15 * time.Second
	// maxWarnings bounds each kind of warning in a status.
	maxWarnings    = 10
	bookieInterval = 30 * time.Second
)

func (t *term) countBookies() {
	for pause := time.Duration(0); wait.Sleep(t.ctx, pause); {
		pause = bookieInterval / 10
		if count, err := t.options.Broker.BookieCount(t.ctx); err == nil && count > 0 {
			pause = bookieInterval
			t.locked(func() { t.bookies = count })
		}
	}
}

func (j *job) failing(now time.Time) bool {
	return j.err != nil && !j.isResting() && now.Sub(j.since) >= lasting
}

func (j *job) failure() string {
	if j.key.Kind.IsMirrored() {
		return fmt.Sprintf("cannot mirror %s: %v", strings.TrimSuffix(keyname.TopicOf(j.key), "/"), j.err)
	}
	what := "create the partitions of"
	if j.clearing {
		what = "delete the topics of"
	}
	return fmt.Sprintf("cannot %s %s: %v", what, keyname.Of(j.key.Path), j.err)
}

func (t *term) logFailure(j *job) {
	if j.failing(time.Now()) && t.ctx.Err() == nil {
		t.options.Logger.Warn("the reconciler will try again", "error", j.failure())
	}
}

// findings is what the reconciler has to say, in no order.
type findings struct {
	pending        int
	failing, unfit []string
	unwatched      string
}

func (r *Reconciler) findings() (f findings) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.term == nil {
		return f
	}
	now := time.Now()
	for _, j := range r.term.queue.jobs {
		if !j.isResting() {
			f.pending++
		}
		if j.failing(now) {
			f.failing = append(f.failing, j.failure())
		}
	}
	for name, n := range r.term.namespaces {
		if fault := n.fault(r.term.bookies); fault != "" {
			f.unfit = append(f.unfit, name+": "+fault)
		}
	}
	if s := r.term.site; s != nil && !s.watched && r.term.mirrorsAny() {
		f.unwatched = unwatched
	}
	return f
}

// Warn adds lasting failures and unfit namespaces to a status.
func (r *Reconciler) Warn(s *status.Sidecar) {
	f := r.findings()
	s.Warnings = slices.Concat(s.Warnings, bounded(f.failing, "keys fail in the reconciler"), bounded(f.unfit, "namespaces have unfit policies"))
	if f.unwatched != "" {
		s.Warnings = append(s.Warnings, f.unwatched)
	}
}

func bounded(warnings []string, what string) []string {
	slices.Sort(warnings)
	if len(warnings) <= maxWarnings {
		return warnings
	}
	return append(warnings[:maxWarnings], fmt.Sprintf("%d more %s", len(warnings)-maxWarnings, what))
}

func (r *Reconciler) register(registerer prometheus.Registerer) {
	gauge := func(name, help string, value func(findings) int) {
		promauto.With(registerer).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value(r.findings())) })
	}
	gauge("geosync_reconcile_pending_keys", "Keys whose topics the reconciler has yet to create, delete or mirror.", func(f findings) int { return f.pending })
	gauge("geosync_reconcile_failing_keys", "Keys on which the reconciler has been failing for 15 s or more.", func(f findings) int { return len(f.failing) })
	gauge("geosync_unfit_namespaces", "Namespaces with policies that the admin API would refuse, or that need more bookies than there are.", func(f findings) int { return len(f.unfit) })
}
