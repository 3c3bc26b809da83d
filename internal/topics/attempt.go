package topics

import (
	"context"
	"errors"

	"geosync/internal/wait"
	"geosync/policy"
	"geosync/policy/hold"
)

// attempt is one run of a job. It decides from the records as they are now.
type attempt struct {
	*term
	key      policy.Key
	adopted  bool
	look     look
	memory   *memory
	repeated bool
}

func (a *attempt) run(ctx context.Context) error {
	if a.key.Kind.IsMirrored() {
		return a.mirror(ctx)
	}
	a.options.Broker.cleared.Delete(a.key.Path) // it must not outlast the job
	switch e := a.entry(a.key.Path); {
	case hold.Clearing(e.Hold):
		return a.clear(ctx, e.Hold)
	case a.memory.deleting && e.Doc == nil: // the broker went on after the call had timed out
		return a.deleteLateSchemas(ctx, a.memory.contested)
	case a.key.Kind == policy.Namespace:
		return a.checkNamespace(ctx)
	case a.memory.strays && e.Doc == nil:
		return a.deleteStrays(ctx)
	case a.memory.strays && going(e):
		return errors.New("the broker has not finished deleting it")
	default:
		a.memory.strays = false
		a.memory.noPolicies = false
		return a.partition(ctx)
	}
}

// mirror gives up when its namespace stops being mirrored, since a broker may never answer for one that goes.
func (a *attempt) mirror(ctx context.Context) error {
	m, s := a.surroundings(ctx)
	if m.feed != nil {
		var release func()
		ctx, release = m.feed.WhileOpen(ctx)
		defer release()
	}
	if isScan(a.key) {
		return a.scan(ctx, m, s)
	}
	return a.visit(ctx, m, s)
}

// surroundings returns a copy of the namespace's state, whose maps are not to be read.
// The first jobs of a term wait for the site, since a failure would put them in the narrow lane.
func (a *attempt) surroundings(ctx context.Context) (m mirrored, s *site) {
	brief, cancel := context.WithTimeout(ctx, 2*watchTime)
	defer cancel()
	read := func() bool {
		a.locked(func() { m, s = *a.mirrors[a.key.Namespace], a.site })
		return s != nil || !m.isMirroring()
	}
	if !read() {
		wait.For(brief, settleInterval, read)
	}
	return m, s
}
