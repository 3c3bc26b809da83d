// Package change describes a change of one key for operators, and makes it
// through the log like any other write.
package change

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"geosync/compaction"
	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
)

// The actions.
const (
	Create = "create"
	Update = "update"
	Delete = "delete"
	Hold   = "hold" // the store keeps what it has, until an operator decides
	Skip   = "skip"
	Adopt  = "adopt" // the store keeps what it has, and that replicates
)

// Change is one key's difference, with secrets redacted. The JSON names are a
// contract with scripts.
type Change struct {
	Key    string                `json:"key"`
	Path   string                `json:"path"`
	Action string                `json:"action"`
	Note   string                `json:"note,omitempty"`
	Fields []document.Difference `json:"fields"`
}

// IsSkipped reports whether the change cannot be made. Its note says why.
func (c Change) IsSkipped() bool { return c.Action == Skip }

// Describe compares two znodes, either of which may be nil. It returns false if
// no setting differs.
func Describe(key policy.Key, before, after []byte) (Change, bool) {
	c := Change{
		Key: keyname.Of(key.Path), Path: key.Path, Action: Update, Fields: document.Differences(key.Settings(before), key.Settings(after)),
	}
	switch {
	case before == nil && after != nil:
		c.Action = Create
	case before != nil && after == nil:
		c.Action = Delete
		c.Fields = []document.Difference{}
	}
	return c, c.Action != Update || len(c.Fields) > 0
}

// Maker makes an operator's changes on one cluster.
type Maker struct {
	Cluster                           string
	Store                             store.Reader
	Writer                            store.Writer
	AtStake, HasPlainTopic, CopyInUse func(context.Context, policy.Key) (bool, error)
	// Wrote hears of each document written, since no broker knows that it has work to do.
	Wrote func(policy.Key)
	// Fold and Order read and write the keys that have no znode.
	Fold  func() *compaction.Snapshot
	Order func(context.Context, core.Ordered) store.Result
	// Look has the mirror log what the broker has of some keys, and names the topics of which it could not.
	Look func(context.Context, []policy.Key) (unseen []policy.Key, err error)
}

// CatchUp comes before a plan, since the fold can trail the broker by seconds. Its Skip stands for what the plan may miss.
func (m Maker) CatchUp(ctx context.Context, keys []policy.Key) ([]Change, error) {
	unseen, err := m.Look(ctx, keys)
	if err != nil || len(unseen) == 0 {
		return nil, err
	}
	note := fmt.Sprintf("the mirror cannot find out what the broker has of %s, such as this, so their latest changes may be missed", display.Count(len(unseen), "topic"))
	return skip(unseen[0], note), nil
}

// skip stands for a part of the work that no step does.
func skip(key policy.Key, note string) []Change {
	c, _ := Describe(key, nil, nil)
	c.Action = Skip
	c.Note = note
	return []Change{c}
}

// Documents returns that of each key, by its path.
func (m Maker) Documents(ctx context.Context, optIn []string) (map[string][]byte, error) {
	docs := map[string][]byte{}
	if err := store.Documents(ctx, m.Store, optIn, func(key policy.Key, data []byte) { docs[key.Path] = data }); err != nil {
		return nil, fmt.Errorf("cannot read the store: %w", err)
	}
	fold := m.Fold()
	for _, path := range fold.Paths(func(_ uint64, shown bool) bool { return shown }) {
		if keyname.At(path).Kind.IsMirrored() {
			docs[path] = fold.Doc(path)
		}
	}
	return docs, nil
}

// Endangers returns an error if a change could destroy or orphan topics here, or hide a schema that they use.
// A local write meets no hold rule, so this is the only guard.
func (m Maker) Endangers(ctx context.Context, key policy.Key, before, after []byte) error {
	if key.Kind == policy.Schemas && after != nil && !OnlyAddsVersions(key, before, after) {
		return errVersionStays
	}
	place := policy.Place{Key: key, Cluster: m.Cluster}
	if key.Kind == policy.TopicPolicies {
		nodes, err := m.Store.Read(ctx, []string{key.Parent()})
		if err != nil {
			return err
		}
		place.Namespace = nodes[0].Data
	}
	danger := place.Danger(before, after)
	ask := m.AtStake
	if key.Kind == policy.PartitionedTopic && before == nil && after != nil {
		danger = "would hide a plain topic of that name"
		ask = m.HasPlainTopic
	}
	if key.Kind.IsMirrored() && after == nil && m.Fold().Get(key.Path).Entry.Has != nil {
		danger = "deletes it"
		ask = m.CopyInUse
	}
	if danger == "" {
		return nil
	}
	switch atStake, err := ask(ctx, key); {
	case err != nil:
		return fmt.Errorf("the change %s, and the broker cannot say whether topics are at stake: %w", danger, err)
	case atStake:
		return fmt.Errorf("topics are in use on %s, and the change %s; only an admin call of your own may do that", m.Cluster, danger)
	default:
		return nil
	}
}

// CheckClusters refuses a document that newly names a cluster with no record here.
func (m Maker) CheckClusters(ctx context.Context, after, before []byte) error {
	records, err := store.List(ctx, m.Store, "/admin/clusters", 1)
	named := policy.ReadPolicies(before).Clusters()
	for _, name := range policy.ReadPolicies(after).Clusters() {
		if err == nil && !slices.Contains(records, "/admin/clusters/"+name) && !slices.Contains(named, name) {
			err = fmt.Errorf("it names the cluster %q, of which %s has no record", name, m.Cluster)
		}
	}
	return err
}

// Made is a key after a change.
type Made struct {
	Version int64
	Seen    []merge.Stamp
}

// Make replaces a znode, provided that it still holds before.
func (m Maker) Make(ctx context.Context, key policy.Key, before, after []byte) (Made, error) {
	if key.Kind.IsMirrored() {
		if result := m.Order(ctx, core.Ordered{Key: key, Action: core.Put, Doc: after, By: api.Caller(ctx)}); result.Reason != "" {
			return Made{}, errors.New(result.Reason)
		}
		return Made{}, nil
	}
	nodes, err := m.Store.Read(ctx, []string{key.Path})
	if err != nil {
		return Made{}, err
	}
	if !bytes.Equal(nodes[0].Data, before) {
		return Made{}, errMoved
	}
	op := store.Op{Verb: store.Set, Path: key.Path, Data: after, Version: nodes[0].Stat.Version, Operator: true, By: api.Caller(ctx)}
	if after == nil {
		op.Verb = store.Delete
	} else if !nodes[0].Exists {
		op.Verb = store.Create
	}
	switch result := m.Writer.Write(ctx, []store.Op{op}); {
	case result.Outcome == store.Committed:
		if after != nil {
			m.Wrote(key)
		}
		return Made{result.Stats[0].Version, slices.Concat(result.Seen...)}, nil
	case result.Outcome == store.InDoubt:
		if after != nil {
			m.Wrote(key)
		}
		return Made{}, fmt.Errorf("the write is in doubt: %s", result.Reason)
	case result.Verdict == store.NotEmpty:
		return Made{}, errors.New("keys lie under it")
	case result.Verdict == store.NotFound && op.Verb == store.Create:
		return Made{}, fmt.Errorf("its parent %s does not exist", keyname.Of(key.Parent()))
	case result.Outcome == store.Impossible:
		return Made{}, errMoved
	default:
		return Made{}, fmt.Errorf("the write was refused: %s", result.Reason)
	}
}

var errMoved = errors.New("it was changed meanwhile")
