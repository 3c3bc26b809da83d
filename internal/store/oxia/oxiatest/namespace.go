// Package oxiatest is an Oxia namespace in memory, with its rules: a verdict for each write, versions by
// shard, sessions, and keys that sort by depth. It leaves out the expiry of sessions, several
// servers, indexes, sequences and range deletes.
package oxiatest

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"geosync/internal/store/oxia/wire"
)

// Namespace is a wire.Transport whose calls take no time. It is not safe for concurrent use.
type Namespace struct {
	// Now gives Unix milliseconds.
	Now func() int64
	// Changed, if set, hears of each request that has changed keys, once it has.
	Changed func(*wire.Changes)

	layout wire.Layout
	shards map[int64]*shard
	nextID int64
}

type shard struct {
	records         map[string]record
	sessions        map[int64]bool
	version, offset int64 // the last of each
	history         []*wire.Changes
}

type record struct {
	value     []byte
	version   *wire.Version
	partition string
}

// New returns an empty namespace.
func New(shards int, now func() int64) *Namespace {
	n := &Namespace{Now: now, shards: map[int64]*shard{}}
	for i := range uint64(shards) {
		const all = math.MaxUint32 + 1
		n.add(uint32(i*all/uint64(shards)), uint32((i+1)*all/uint64(shards)-1),
			&shard{records: map[string]record{}, sessions: map[int64]bool{}, version: -1, offset: -1})
	}
	return n
}

func (n *Namespace) add(least, most uint32, s *shard) {
	n.layout = append(slices.Clip(n.layout), &wire.Shard{Id: n.nextID, Hashes: &wire.Hashes{Least: least, Most: most}})
	n.shards[n.nextID] = s
	n.nextID++
}

func (s *shard) clone() *shard {
	return &shard{records: maps.Clone(s.records), sessions: maps.Clone(s.sessions), version: s.version, offset: s.offset}
}

// Backup returns a copy, without its history of changes.
func (n *Namespace) Backup() *Namespace {
	backup := &Namespace{Now: n.Now}
	backup.Restore(n)
	return backup
}

// Restore puts a backup in place.
func (n *Namespace) Restore(backup *Namespace) {
	n.layout, n.nextID, n.shards = backup.layout, backup.nextID, map[int64]*shard{}
	for id, s := range backup.shards {
		n.shards[id] = s.clone()
	}
}

// Trim forgets the changes so far, as their retention would.
func (n *Namespace) Trim() {
	for _, s := range n.shards {
		s.history = nil
	}
}

// Split replaces the last shard by two.
func (n *Namespace) Split() {
	last := n.layout[len(n.layout)-1]
	middle := last.Hashes.Least + (last.Hashes.Most-last.Hashes.Least)/2
	n.layout = n.layout[:len(n.layout)-1]
	n.add(last.Hashes.Least, middle, n.shards[last.Id].clone())
	n.add(middle+1, last.Hashes.Most, n.shards[last.Id].clone())
	delete(n.shards, last.Id)
	for id, s := range n.shards {
		maps.DeleteFunc(s.records, func(key string, r record) bool { return n.layout.Of(cmp.Or(r.partition, key)) != id })
	}
}

// Layout implements wire.Transport.
func (n *Namespace) Layout(context.Context) (wire.Layout, error) { return n.layout, nil }

// Do implements wire.Transport.
func (n *Namespace) Do(_ context.Context, calls ...*wire.Call) {
	for _, call := range calls {
		reply, err := n.answer(call.Method, call.Request)
		call.Err = err
		if err == nil {
			call.Replies = []proto.Message{reply}
		}
	}
}

var errNoShard = status.Error(codes.NotFound, "oxia: shard not found")

func (n *Namespace) answer(method wire.Method, request wire.ShardRequest) (proto.Message, error) {
	s := n.shards[request.GetShard()]
	if s == nil {
		return nil, errNoShard
	}
	switch r := request.(type) {
	case *wire.ReadRequest:
		return s.read(r), nil
	case *wire.RangeRequest:
		return s.scan(method, r), nil
	case *wire.WriteRequest:
		return n.write(s, r), nil
	case *wire.OpenRequest:
		n.write(s, &wire.WriteRequest{Shard: &r.Shard})
		s.sessions[s.offset] = true
		return &wire.Opened{Session: s.offset}, nil
	case *wire.Session:
		if !s.sessions[r.Id] {
			return nil, status.Error(codes.NotFound, "oxia: session not found")
		}
		if method == wire.CloseSession {
			n.closeSession(s, r)
		}
	}
	return &wire.Empty{}, nil
}

func (n *Namespace) closeSession(s *shard, session *wire.Session) {
	delete(s.sessions, session.Id)
	request := &wire.WriteRequest{Shard: &session.Shard}
	for _, key := range s.sorted() {
		if owner := s.records[key].version.Session; owner != nil && *owner == session.Id {
			request.Deletes = append(request.Deletes, &wire.Delete{Key: key})
		}
	}
	n.write(s, request)
}

// compare sorts by depth, and then with a slash after any other byte.
func compare(a, b string) int {
	depth := func(key string) int {
		if strings.HasSuffix(key, "//") {
			key = key[1:]
		}
		return strings.Count(key, "/")
	}
	if order := cmp.Compare(depth(a), depth(b)); order != 0 {
		return order
	}
	return cmp.Compare(strings.ReplaceAll(a, "/", "\xff"), strings.ReplaceAll(b, "/", "\xff"))
}

func (s *shard) sorted() []string { return slices.SortedFunc(maps.Keys(s.records), compare) }

func (s *shard) read(request *wire.ReadRequest) *wire.Records {
	reply := &wire.Records{}
	var sorted []string
	for _, get := range request.Gets {
		key, found := get.Key, &wire.Record{Status: wire.Status_NOT_FOUND}
		if get.Match == wire.Match_AT_OR_AFTER {
			if sorted == nil {
				sorted = s.sorted()
			}
			if at, _ := slices.BinarySearchFunc(sorted, key, compare); at < len(sorted) {
				key = sorted[at]
				found.Key = &key
			}
		}
		if r, exists := s.records[key]; exists {
			found.Status, found.Version = wire.Status_OK, r.version
			if get.WithValue {
				found.Value = r.value
			}
		}
		reply.Records = append(reply.Records, found)
	}
	return reply
}

func (s *shard) scan(method wire.Method, request *wire.RangeRequest) proto.Message {
	keys := slices.DeleteFunc(s.sorted(), func(key string) bool { return compare(key, request.From) < 0 || compare(key, request.Before) >= 0 })
	if method == wire.List {
		return &wire.Names{Keys: keys}
	}
	reply := &wire.Records{}
	for _, key := range keys {
		reply.Records = append(reply.Records, &wire.Record{Key: &key, Value: s.records[key].value, Version: s.records[key].version})
	}
	return reply
}

func (s *shard) matches(key string, expected *int64) bool {
	r, exists := s.records[key]
	return expected == nil || exists && r.version.Id == *expected || !exists && *expected == wire.Absent
}

func (n *Namespace) write(s *shard, request *wire.WriteRequest) *wire.WriteReply {
	s.offset++
	reply, changes := &wire.WriteReply{}, &wire.Changes{Shard: request.GetShard(), Offset: s.offset, Time: uint64(n.Now())}
	for _, put := range request.Puts {
		verdict := s.put(put, uint64(n.Now()))
		reply.Puts = append(reply.Puts, verdict)
		if verdict.Status == wire.Status_OK {
			event := &wire.Event{Kind: wire.Event_CREATED, Version: &verdict.Version.Id}
			if verdict.Version.Count > 0 {
				event.Kind = wire.Event_MODIFIED
			}
			changes.Changes = append(changes.Changes, &wire.Change{Key: &put.Key, Event: event})
		}
	}
	for _, remove := range request.Deletes {
		verdict := s.remove(remove)
		reply.Deletes = append(reply.Deletes, &wire.Written{Status: verdict})
		if verdict == wire.Status_OK {
			changes.Changes = append(changes.Changes, &wire.Change{Key: &remove.Key, Event: &wire.Event{Kind: wire.Event_DELETED}})
		}
	}
	s.history = append(s.history, changes)
	if n.Changed != nil {
		n.Changed(changes)
	}
	return reply
}

func (s *shard) put(put *wire.Put, now uint64) *wire.Written {
	if !s.matches(put.Key, put.Expected) {
		return &wire.Written{Status: wire.Status_WRONG_VERSION}
	}
	if put.Session != nil && !s.sessions[*put.Session] {
		return &wire.Written{Status: wire.Status_NO_SESSION}
	}
	version := &wire.Version{Id: put.GetId(), Created: now, Modified: now, Session: put.Session}
	if put.Id == nil {
		s.version++
		version.Id = s.version
	}
	if old, exists := s.records[put.Key]; exists {
		version.Created, version.Count = old.version.Created, old.version.Count+1
	}
	if put.Count != nil {
		version.Count = *put.Count
	}
	s.records[put.Key] = record{put.Value, version, put.GetPartition()}
	return &wire.Written{Version: version}
}

func (s *shard) remove(remove *wire.Delete) wire.Status {
	if !s.matches(remove.Key, remove.Expected) {
		return wire.Status_WRONG_VERSION
	}
	if _, exists := s.records[remove.Key]; !exists {
		return wire.Status_NOT_FOUND
	}
	delete(s.records, remove.Key)
	return wire.Status_OK
}
