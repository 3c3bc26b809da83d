package keys

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/internal/store"
	"geosync/internal/store/oxia/wire"
)

// Oxia cannot check a lease in the request that changes a key. Four rules keep a deposed leader's late write from landing:
//
//  1. Every write names a version.
//  2. Between reading the versions and writing, a leader writes its intent to the fence, which fails once a successor has claimed that.
//  3. A successor writes each key of that intent again, even though its bytes stay, so the version is gone.
//  4. An absent key has no version. So a create is made under a session first, and a successor closes those of all before it.

// SessionTimeout is the most that Oxia grants. A key that is half made then mostly outlives its leader, for the next to finish.
const SessionTimeout = 5 * time.Minute

const intentFormat = 1

// intent is the fence's value: the writes that may be on their way.
type intent struct {
	Version int       `json:"version"`
	Writes  []planned `json:"writes"`
}

type planned struct {
	Key      string `json:"key"`
	Expected int64  `json:"expected"`
	Record   uint64 `json:"record,omitempty"`
	Session  *int64 `json:"session,omitempty"` // of a create; it keeps its number when the shard is split
}

func (k Keys) fencePath() string { return store.Home(k.Cluster) + "/fence" }

// sessionsPath has a key for each session of rule 4. It is written with each half-made key and goes with
// it, so a watch can tell those changes from the ones that count.
func (k Keys) sessionsPath() string { return store.Home(k.Cluster) + "/sessions" }

// IsHalfMade reports whether changes are of keys that a leader has yet to finish, or that went with its session.
func (k Keys) IsHalfMade(changes []*wire.Change) bool {
	prefix := k.sessionsPath() + "/"
	for _, change := range changes {
		if strings.HasPrefix(change.GetKey(), prefix) {
			return true
		}
	}
	return false
}

// Claim shuts out every earlier lease, and returns the next. Name is new and random. Leads
// fails unless the caller has won the election, and still stands.
func (k Keys) Claim(ctx context.Context, name string, leads func(context.Context) error) (*Lease, error) {
	for {
		// This order keeps a caller that is deposed meanwhile from learning of its successor's versions and sessions.
		own, err := k.Get(ctx, k.fencePath(), store.CheckpointPath(k.Cluster))
		if err != nil {
			return nil, err
		}
		earlier, err := k.Children(ctx, k.sessionsPath())
		if err == nil {
			err = leads(ctx)
		}
		if err != nil {
			return nil, err
		}
		last, err := decodeIntent(own[0])
		if err != nil {
			return nil, err
		}
		l := &Lease{Keys: k, fence: versionOf(own[0])}
		l.checkpoint.Store(versionOf(own[1]))
		if err := l.openSessions(ctx, name); err != nil {
			return nil, err
		}
		err = l.announce(ctx, last.Writes, claimSteps(name)) // they stay, in case this claim is cut short
		if errors.Is(err, store.ErrDeposed) {
			continue
		}
		if err == nil {
			err = l.outdate(ctx, last.Writes)
		}
		if err == nil {
			err = l.closeSessions(ctx, earlier)
		}
		return l, err
	}
}

func versionOf(r *wire.Record) int64 {
	if r == nil {
		return wire.Absent
	}
	return r.Version.GetId()
}

func decodeIntent(r *wire.Record) (last intent, _ error) {
	if r != nil && (json.Unmarshal(r.Value, &last) != nil || last.Version != intentFormat) {
		return last, errors.New("the fence in the store is damaged, or from a newer geosync")
	}
	return last, nil
}

// announce keeps rule 2. The writes take the fence's new version.
func (l *Lease) announce(ctx context.Context, writes []planned, steps int64) error {
	value, _ := json.Marshal(intent{intentFormat, writes}) // strings and numbers always encode
	w := &write{put: &wire.Put{Key: l.fencePath(), Value: value, Expected: new(l.fence), Id: ownAfter(l.fence, steps)}}
	if err := l.send(ctx, l.layout, w); err != nil {
		return err
	}
	if !w.landed() {
		return store.ErrDeposed
	}
	l.fence = w.verdict.Version.GetId()
	return nil
}

// outdate keeps rule 3, and finishes the keys that are half made.
func (l *Lease) outdate(ctx context.Context, intended []planned) error {
	var paths []string
	for _, p := range intended {
		paths = append(paths, p.Key)
	}
	records, err := l.Get(ctx, paths...)
	if err != nil {
		return err
	}
	var writes []*write
	for i, p := range intended {
		r := records[i]
		if r == nil {
			continue
		}
		put := &wire.Put{Key: p.Key, Value: r.Value, Expected: new(versionOf(r)), Id: new(l.fence), Count: new(r.Version.GetCount())}
		if p.Session != nil && r.Version.Session != nil && *p.Session == *r.Version.Session {
			put.Count = new(countOf(p.Record, 0))
		} else if p.Expected != versionOf(r) {
			continue
		}
		writes = append(writes, &write{put: put})
	}
	return l.send(ctx, l.layout, writes...) // one that fails has met a newer version
}

func (l *Lease) openSessions(ctx context.Context, name string) (err error) {
	l.layout, err = l.Layout(ctx)
	if err != nil {
		return err
	}
	var calls []*wire.Call
	for _, shard := range l.layout {
		request := &wire.OpenRequest{Shard: shard.Id, TimeoutMillis: uint32(SessionTimeout.Milliseconds()), Client: "geosync"}
		calls = append(calls, &wire.Call{Method: wire.OpenSession, Request: request})
	}
	l.Do(ctx, calls...)
	if err := wire.FirstError(calls); err != nil {
		return fmt.Errorf("open a session: %w", err)
	}
	l.sessions = map[int64]*wire.Put{}
	var writes []*write
	for _, call := range calls {
		shard := call.Request.GetShard()
		l.sessions[shard] = &wire.Put{Key: l.layout.KeyOn(shard, l.sessionsPath()+"/"+name+"-"), Session: new(wire.SessionOf(call))}
		writes = append(writes, &write{put: l.sessions[shard]})
	}
	return l.send(ctx, l.layout, writes...)
}

// closeSessions keeps rule 4.
func (l *Lease) closeSessions(ctx context.Context, earlier []Found) error {
	var calls []*wire.Call
	for _, s := range earlier {
		calls = append(calls, &wire.Call{Method: wire.CloseSession, Request: &wire.Session{Shard: s.Shard, Id: s.Version.GetSession()}})
	}
	l.Do(ctx, calls...)
	// While a shard elects a leader, it knows no session, and then revives them all. Only a write shows that one has ended.
	var probes []*write
	for i, call := range calls {
		if wire.IsNoSession(call.Err) {
			probes = append(probes, &write{put: &wire.Put{Key: earlier[i].GetKey(), Session: earlier[i].Version.Session}})
		} else if call.Err != nil {
			return fmt.Errorf("close an earlier leader's session: %w", call.Err)
		}
	}
	if err := l.send(ctx, l.layout, probes...); err != nil {
		return err
	}
	if slices.ContainsFunc(probes, (*write).landed) {
		return errors.New("an earlier leader's session is still open")
	}
	return nil
}

// Sessions lists those that the lease needs kept alive.
func (l *Lease) Sessions() (sessions []*wire.Session) {
	for _, shard := range l.layout {
		sessions = append(sessions, &wire.Session{Shard: shard.Id, Id: l.sessions[shard.Id].GetSession()})
	}
	return sessions
}
