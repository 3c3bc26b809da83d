package recovery

import (
	"cmp"
	"maps"
	"slices"

	"geosync/cluster"
	"geosync/compaction/backup"
	"geosync/internal/ops/change"
	"geosync/policy"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
	"geosync/wal"
)

// unfinished is the log id in the checkpoint of a store that had none, while
// its log is rebuilt. It keeps a term from taking half a log for a whole one.
const unfinished = "unfinished-rebuild"

// situation is all that a rebuild is decided from.
type situation struct {
	cluster    string
	scope      policy.Scope
	graph      cluster.Graph
	checkpoint core.Checkpoint
	znodes     map[string][]byte
	journal    []core.Bypassed // oldest first
	sources    []backup.Backup
	without    []string
}

// seed is a new log's content. The store holds the applied records already,
// and the first term applies the others.
type seed struct {
	Rebuilt
	applied, unapplied []wal.Record
}

// planner decides a seed key by key.
type planner struct {
	situation
	seed
	own, peers []backup.Backup            // own ones best first
	upstream   []string                   // the clusters whose writes can reach this one
	shown      map[string]bool            // once the first term has recovered
	bypasses   map[string][]core.Bypassed // the journal by path, since every key is looked up in it
}

func (s situation) plan() seed {
	p := planner{situation: s, upstream: append(s.graph.Upstream(s.cluster), s.cluster), shown: map[string]bool{"": true}}
	p.Rebuilt = Rebuilt{Cluster: s.cluster, Sources: []backup.Header{}, Needs: []string{}, Changes: []change.Change{}}
	p.bypasses = core.ByPath(s.journal)
	p.sortSources()
	p.undoBypasses()
	paths := slices.Collect(maps.Keys(p.znodes))
	for _, source := range slices.Concat(p.own, p.peers) {
		p.Sources = append(p.Sources, source.Header)
		paths = append(paths, source.All()...)
	}
	slices.Sort(paths)
	var keys []policy.Key
	for _, path := range slices.Compact(paths) {
		keys = append(keys, keyname.At(path))
	}
	slices.SortFunc(keys, policy.Key.Compare)
	for _, key := range keys {
		p.planKey(key)
	}
	p.Keys = len(p.applied) + len(p.unapplied)
	return p.seed
}

func (p *planner) isComplete(b backup.Backup) bool {
	return b.Whole() && b.Head().Log == p.checkpoint.Log && b.Head().Seq >= p.checkpoint.Applied && p.checkpoint.Log != ""
}

func (p *planner) sortSources() {
	missing := slices.DeleteFunc(p.graph.Linked(p.cluster), func(name string) bool { return slices.Contains(p.without, name) })
	for _, source := range p.sources {
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == source.Cluster })
		same := func(b backup.Backup) bool { return b.Head() == source.Head() && b.Keys == source.Keys }
		if source.Cluster != p.cluster {
			p.peers = append(p.peers, source)
		} else if source.Keys > 0 && !slices.ContainsFunc(p.own, same) {
			p.own = append(p.own, source)
		}
	}
	rank := func(b backup.Backup) int {
		if p.isComplete(b) {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(p.own, func(a, b backup.Backup) int {
		return cmp.Or(rank(b)-rank(a), cmp.Compare(b.Head().Time, a.Head().Time), cmp.Compare(b.Head().Seq, a.Head().Seq))
	})
	// Records from before the present log may show keys that a peer has since deleted.
	p.Complete = len(p.own) > 0 && p.isComplete(p.own[0])
	if !p.Complete || p.own[len(p.own)-1].Log != p.checkpoint.Log {
		p.Needs = append(p.Needs, missing...)
	}
}

// gather joins what the sources know of a key. A cluster that only reads from
// this one is believed only where its state holds nothing of its own, since no
// link would have brought that here. If it has later writes from here as well,
// what the others know is stale, and is better not known.
func (p *planner) gather(key policy.Key) (state merge.State, editedOn string, stale bool) {
	var known merge.State
	for _, source := range p.own {
		state = state.Join(source.Get(key.Path).Entry.State)
	}
	carries := func(from, to string) bool {
		return slices.ContainsFunc(p.graph, func(l cluster.Link) bool { return l.From == from && l.To == to && l.Filter.Allows(key) })
	}
	for _, peer := range p.peers {
		theirs := peer.Get(key.Path).Entry.State
		ours := slices.ContainsFunc(theirs.Seen, func(s merge.Stamp) bool { return s.Cluster() == p.cluster })
		foreign := slices.ContainsFunc(theirs.Seen, func(s merge.Stamp) bool { return !slices.Contains(p.upstream, s.Cluster()) })
		switch {
		case carries(peer.Cluster, p.cluster), carries(p.cluster, peer.Cluster) && ours && !foreign:
			state = state.Join(theirs)
		case carries(p.cluster, peer.Cluster) && ours:
			editedOn = peer.Cluster
			fromUpstream := slices.DeleteFunc(slices.Clone(theirs.Seen), func(s merge.Stamp) bool { return !slices.Contains(p.upstream, s.Cluster()) })
			known = known.Join(merge.State{Seen: fromUpstream})
		}
	}
	if len(state.Seen) > 0 && known.Latest() > state.Latest() {
		return merge.State{}, editedOn, true
	}
	return state, editedOn, false
}

func (p *planner) planKey(key policy.Key) {
	place := policy.Place{Key: key, Cluster: p.cluster, Scope: p.scope}
	znode := p.znodes[key.Path]
	state, editedOn, stale := p.gather(key)
	record := wal.Record{Path: key.Path}
	basis := slices.IndexFunc(p.own, func(b backup.Backup) bool { return b.Payload(key.Path) != nil })
	if basis >= 0 {
		record = p.own[basis].Get(key.Path)
	}
	if _, replicates := policy.ParseKey(key.Path, p.scope.OptIn...); !replicates {
		if basis >= 0 {
			p.applied = append(p.applied, record)
		}
		return
	}
	if key.Kind.IsMirrored() {
		// The broker's topics may have gone with the log, and that must not pass for their delete.
		record.Entry = policy.Entry{State: state, Hold: hold.Undecided}
		if len(state.Seen) > 0 {
			p.applied = append(p.applied, record)
		}
		return
	}
	// With no checkpoint, a missing znode says nothing: the store itself is new.
	trusted := p.Complete || znode == nil && (p.checkpoint.Log == "" || p.checkpoint.Log == unfinished)
	if stale {
		record.Entry = policy.Entry{}
		trusted = false
	}
	// Of two failover decisions the later wins, so none needs an operator.
	trusted = trusted || key.Kind.IsControl()
	isRemembered := p.Complete && basis == 0 && !stale
	if len(state.Seen) == 0 && !isRemembered && (trusted || znode == nil || editedOn == "" && len(p.without) == 0) {
		if znode == nil && editedOn != "" {
			p.note(key, nil, nil, change.Skip,
				"only "+editedOn+" has its latest state, mixed with its own writes; a link from there would bring it")
		}
		if znode != nil {
			p.note(key, nil, znode, change.Adopt, "only the store has it, so it counts as new")
		}
		return
	}
	due := false
	switch {
	case !trusted:
		record.Entry = place.Freeze(record.Entry, p.withoutOldRevocations(place, state, znode), znode)
	case isRemembered:
		due = record.Seq > p.checkpoint.Applied
		record.Entry = place.Resume(record.Entry, state, znode, due)
	case znode == nil:
		due = true
		record.Entry = place.Resume(record.Entry, state, znode, due)
	default:
		record.Entry = place.Resume(policy.Entry{}, state, znode, due)
	}
	if parent := key.Parent(); due && znode == nil && record.Entry.Doc != nil && !p.shown[parent] && p.znodes[parent] == nil {
		record.Entry = place.Keep(record.Entry, nil) // until its parent is shown
	}
	p.shown[key.Path] = record.Entry.Doc != nil
	if due {
		p.unapplied = append(p.unapplied, record)
	} else {
		p.applied = append(p.applied, record)
	}
	p.describe(place, record.Entry, znode, due)
}

func (p *planner) describe(place policy.Place, e policy.Entry, znode []byte, due bool) {
	switch key := place.Key; {
	case key.Kind.IsControl() && key.Safety("", string(znode)) > key.Safety("", string(place.View(e))):
		// The store's decision is the later, and stays.
	case e.Frozen && len(e.State.Seen) == 0:
		p.note(key, znode, nil, change.Hold, "no source can vouch for it")
	case e.Frozen && znode == nil:
		p.note(key, znode, place.View(e), change.Hold, "the store lacks it, so it may have been deleted")
	case e.Frozen && place.View(e) == nil:
		p.note(key, znode, nil, change.Hold, "the sources have it as deleted")
	case e.Frozen:
		p.note(key, znode, place.View(e), change.Hold, "the store may be ahead of the sources, or behind them")
	case e.Hold == hold.Undecided && znode != nil && e.Doc == nil:
		p.note(key, znode, place.View(e), change.Update, "merged with the store's, unless a hold rule stops it")
	case e.Hold == hold.Undecided || e.Hold == hold.Store && znode == nil:
		p.note(key, znode, place.View(e), "", "")
	case due || znode == nil:
		p.note(key, znode, e.Doc, "", "")
	}
}

func (p *planner) note(key policy.Key, before, after []byte, action, note string) {
	if c, differs := change.Describe(key, before, after); differs || action == change.Hold || action == change.Skip {
		c.Action = cmp.Or(action, c.Action)
		c.Note = note
		p.Changes = append(p.Changes, c)
	}
}
