package core

import (
	"slices"

	"geosync/policy"
)

const (
	// maxScanKeys is less than a full group, since a client's write may wait behind a scan.
	maxScanKeys = 100
	// scanWindow is how many paths one step sorts, however large the store is.
	scanWindow = 1000
	// firstRoot is where a scan starts. From there, round the end, each key comes after its parent.
	firstRoot = "/admin/policies"
)

// scan is one pass over every key that the store listed or the log shows or holds.
type scan struct {
	ahead  []policy.Key // the next keys, parents first
	listed []string     // the paths that are left, in the order of the pass
	from   string       // the first path that is left
	laps   int          // the stretches of the log's fold that are left: from firstRoot on, and before it
}

func newScan(listed []string) scan {
	if !slices.IsSorted(listed) {
		listed = slices.Sorted(slices.Values(listed))
	}
	split, _ := slices.BinarySearch(listed, firstRoot)
	return scan{listed: slices.Concat(listed[split:], listed[:split]), from: firstRoot, laps: 2}
}

func (s *scan) done() bool { return len(s.ahead) == 0 && s.laps == 0 }

// refill takes the next window of paths. A shown key that the listing lacks is
// among them: its znode is missing.
func (t *term) refill(s *scan) {
	inLap := func(path string) bool { return (path >= firstRoot) == (s.laps == 2) }
	var paths []string
	end := "" // the first path after the window, if it is in this lap
	if len(s.listed) > scanWindow && inLap(s.listed[scanWindow]) {
		end = s.listed[scanWindow]
	}
	within := func(path string) bool { return inLap(path) && (end == "" || path < end) }
	count := 0
	for path := range t.snapshot.From(s.from) {
		if !within(path) {
			break
		} else if count++; count > scanWindow {
			end = path
			break
		}
		if !t.snapshot.IsTombstone(path) || t.snapshot.IsHeld(path) {
			paths = append(paths, path)
		}
	}
	for ; len(s.listed) > 0 && within(s.listed[0]); s.listed = s.listed[1:] {
		paths = append(paths, s.listed[0])
	}
	if s.from = end; end == "" {
		s.laps--
	}
	if s.laps == 0 {
		s.listed = nil
	}
	s.ahead = t.keysOf(paths)
	slices.SortFunc(s.ahead, policy.Key.Compare)
	s.ahead = slices.Compact(s.ahead)
}

func (t *term) gatherScan(g *group) {
	a := &t.agenda
	for s := &a.scan; !s.done() && len(g.paths) < maxScanKeys; s.ahead = s.ahead[1:] {
		for len(s.ahead) == 0 {
			if t.refill(s); s.done() {
				return
			}
		}
		switch key := s.ahead[0]; {
		case a.tasks[key.Path] != nil || g.has[key.Path]:
			a.add(key).suspect = 1 // a write of it may be doomed, and then looks at nothing
		case g.take(key):
			g.tasks = append(g.tasks, &task{key: key, suspect: 1})
		default:
			return
		}
	}
}
