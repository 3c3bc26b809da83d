package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"geosync/cluster"
	"geosync/internal/wait"
	"geosync/policy/keyname"
)

const (
	// patience is how long a key must stay different, for one cause, to count.
	// It outlasts the watch, and a change's way round by another route.
	patience = 5 * time.Second
	// longestWait ends the wait for a link that is flowing and still behind.
	longestWait    = 30 * time.Second
	sampleInterval = 250 * time.Millisecond
)

var errOtherSecrets = errors.New("the source has a new leader that the target has yet to read, or only one end's file has access; try again once `geosync status` shows the link up")

// comparison is the work on one link.
type comparison struct {
	graph          cluster.Graph
	link           cluster.Link
	source, target Site
	patience       time.Duration
	result         LinkResult
}

// suspect is a key whose marks differed.
type suspect struct {
	path       string
	first, now pair
	verdict
	since time.Time
}

// both asks the two ends side by side.
func both[T any](ctx context.Context, c *comparison, names []string, ask func(Site, context.Context, question) (T, error)) (source, target T, err error) {
	group, ctx := errgroup.WithContext(ctx)
	start := func(name string, site Site, answer *T) {
		group.Go(func() (err error) {
			*answer, err = ask(site, ctx, question{c.link.String(), names})
			if err != nil {
				return fmt.Errorf("cluster %s: %w", name, err)
			}
			return nil
		})
	}
	start(c.link.From, c.source, &source)
	start(c.link.To, c.target, &target)
	err = group.Wait()
	return source, target, err
}

func (c *comparison) run(ctx context.Context) error {
	suspects, err := c.suspects(ctx)
	if err != nil {
		return err
	}
	deadline := time.Now().Add(longestWait)
	for {
		if err := c.sample(ctx, suspects); err != nil {
			return err
		}
		suspects = slices.DeleteFunc(suspects, c.settle)
		if len(suspects) == 0 || time.Now().After(deadline) {
			c.result.InFlight = len(suspects)
			return nil
		}
		if !wait.Sleep(ctx, sampleInterval) {
			return ctx.Err()
		}
	}
}

func (c *comparison) suspects(ctx context.Context) ([]*suspect, error) {
	source, target, err := both(ctx, c, nil, Site.tenants)
	if err != nil {
		return nil, err
	}
	if source.Rules != target.Rules {
		return nil, errors.New("its two ends run different filters or local fields; give every sidecar the same file")
	}
	if source.Term != target.Term {
		return nil, errOtherSecrets
	}
	c.result.Keys = source.Keys
	var suspects []*suspect
	for tenants := range slices.Chunk(unequal(source.Tenants, target.Tenants), maxPaths) {
		source, target, err := both(ctx, c, tenants, Site.keys)
		if err != nil {
			return nil, err
		}
		for _, path := range unequal(source, target) {
			suspects = append(suspects, &suspect{path: path})
		}
	}
	return suspects, nil
}

func (c *comparison) sample(ctx context.Context, suspects []*suspect) error {
	for chunk := range slices.Chunk(suspects, maxPaths) {
		paths := make([]string, len(chunk))
		for i, s := range chunk {
			paths[i] = s.path
		}
		source, target, err := both(ctx, c, paths, Site.samples)
		if err != nil {
			return err
		}
		if source.Term != target.Term {
			return errOtherSecrets
		}
		for _, s := range chunk {
			s.observe(pair{source.Keys[s.path], target.Keys[s.path], target.Link}, time.Now())
		}
	}
	return nil
}

func (s *suspect) observe(now pair, at time.Time) {
	s.now = now
	if s.since.IsZero() {
		s.first = now
	} else if s.first.source.drifted() && !now.source.drifted() {
		s.first.source = now.source // the write is in its log now, and has yet to cross
	}
	if verdict := judge(s.first, now); verdict != s.verdict {
		s.verdict = verdict
		s.since = at
	}
}

// settle adds a suspect to the result, if there is no more to learn about it.
func (c *comparison) settle(s *suspect) bool {
	if !s.explained() && (s.cause == inFlight || time.Since(s.since) < c.patience) {
		return false
	}
	switch s.cause {
	case equal:
	case held:
		c.result.Held++
	case ahead:
		// What can flow back is judged on its way there.
		if key := keyname.At(s.path); c.graph.Carrying(key).Between(c.link.To, c.link.From) == nil {
			c.result.Own++
		}
	default:
		c.result.Differences = append(c.result.Differences, c.difference(s))
	}
	return true
}

func (c *comparison) difference(s *suspect) Difference {
	d := Difference{Key: keyname.Of(s.path), Path: s.path, Cluster: c.link.To, Cause: s.cause, Fields: []Field{}}
	wrong := s.now.target
	expected := s.now.source.Stored
	if s.atSource {
		d.Cluster = c.link.From
		wrong = s.now.source
	}
	switch s.cause {
	case Drift:
		d.Reason = fmt.Sprintf("the store of %s disagrees with its log", d.Cluster)
		expected = wrong.Logged
	case Skipped:
		d.Reason = fmt.Sprintf("link %s has passed a change and not merged it", c.link)
		d.deletes = s.now.wouldDelete()
		if d.deletes {
			d.Reason += "; it is a delete, which no repair makes, so delete the key on " + d.Cluster
		}
	case Waiting:
		d.Reason = fmt.Sprintf("link %s is %s", c.link, s.now.link.State)
		if s.now.link.Error != "" {
			d.Reason += ": " + s.now.link.Error
		}
	case Unreadable:
		d.Reason = fmt.Sprintf("an ACL on %s keeps geosync from reading it", d.Cluster)
		return d
	default:
		d.Reason = "both clusters have the same changes, yet their documents differ"
	}
	d.Missing = expected != "" && wrong.Stored == ""
	d.Extra = expected == "" && wrong.Stored != ""
	return d
}

// addFields names the settings that differ, where both documents exist.
func (c *comparison) addFields(ctx context.Context) error {
	for chunk := range slices.Chunk(c.result.Differences, maxPaths) {
		paths := make([]string, len(chunk))
		for i, d := range chunk {
			paths[i] = d.Path
		}
		source, target, err := both(ctx, c, paths, Site.documents)
		if err != nil {
			return err
		}
		for i, d := range chunk {
			expected, found := source[d.Path].Stored, target[d.Path].Stored
			switch {
			case d.Missing || d.Extra || d.Cause == Unreadable:
				continue
			case d.Cause == Drift && d.Cluster == c.link.From:
				expected, found = source[d.Path].Logged, expected
			case d.Cause == Drift:
				expected = target[d.Path].Logged
			}
			for _, name := range unequal(expected, found) {
				chunk[i].Fields = append(chunk[i].Fields, Field{name, expected[name].Shown, found[name].Shown})
			}
		}
	}
	return nil
}
