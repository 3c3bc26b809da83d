// Package keys reads and writes single documents for operators. Its JSON names
// are a contract with scripts.
package keys

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"geosync/internal/api"
	"geosync/internal/ops/change"
	"geosync/internal/ops/syncs"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/document"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/causal"
)

// Absent is the version of a key that does not exist.
const Absent = -1

// MaxDocumentBytes is the most that Write takes.
const MaxDocumentBytes = store.MaxCapacity

const leaderPatience = 2 * time.Second

// The routes.
var (
	GetRoute = api.Route[Get, Document]{
		Path: "/v1/keys/get", Reads: true, Does: "Gives a key's document, with secrets redacted.",
		Names:   func(g Get, _ Document) []any { return []any{"key", g.Key} },
		Conceal: func(d *Document) { d.Document = document.Conceal(d.Document) },
	}
	WriteRoute = api.Route[Write, Written]{
		Path: "/v1/keys/write", Leader: true, Does: "Replaces or deletes a key.",
		Names: func(w Write, _ Written) []any { return []any{"key", w.Key, "delete", w.Delete, "dryRun", w.DryRun} },
	}
)

// Get asks for a key.
type Get struct {
	Key string `json:"key"`
	// Sync, if it has a token, comes before the read.
	syncs.Sync
}

// Document is a znode, with secrets redacted.
type Document struct {
	Key      string          `json:"key"`
	Path     string          `json:"path"`
	Version  int64           `json:"version"`
	Document json.RawMessage `json:"document"`
}

// Write replaces or deletes a key.
type Write struct {
	Key      string          `json:"key"`
	Document json.RawMessage `json:"document,omitempty"`
	Delete   bool            `json:"delete,omitempty"`
	Version  *int64          `json:"version,omitempty"` // the one expected, if any
	DryRun   bool            `json:"dryRun,omitempty"`
}

// Written is what a write does.
type Written struct {
	change.Change
	Changed bool  `json:"changed"` // false if the key is as asked already
	Version int64 `json:"version"` // afterwards, or before in a dry run
	// Token names the key as it is now, for a sync on another cluster. A dry run has none.
	Token string `json:"token,omitempty"`
}

// Service serves one cluster's keys.
type Service struct {
	change.Maker
	OptIn  []string
	Latest func(ctx context.Context, path string) ([]merge.Stamp, error)
	// Confirm waits until the write concern of a key's last write is met.
	Confirm func(ctx context.Context, path string) error
	Sync    func(context.Context, syncs.Sync) (syncs.Synced, error)
}

func (svc Service) read(ctx context.Context, name string) (key policy.Key, znode []byte, version int64, err error) {
	key, err = keyname.Parse(name, svc.OptIn...)
	if err != nil {
		return key, nil, Absent, err
	}
	if key.Kind.IsMirrored() {
		znode, version = svc.mirrored(key)
		return key, znode, version, nil
	}
	nodes, err := svc.Store.Read(ctx, []string{key.Path})
	switch {
	case err != nil:
		return key, nil, Absent, fmt.Errorf("cannot read the store: %w", err)
	case nodes[0].Hidden:
		return key, nil, Absent, fmt.Errorf("an ACL in the store keeps geosync from reading %s", key.Path)
	case len(nodes[0].Data) == 0:
		return key, nil, Absent, nil
	default:
		return key, nodes[0].Data, nodes[0].Stat.Version, nil
	}
}

func (svc Service) mirrored(key policy.Key) (doc []byte, version int64) {
	if doc := svc.Fold().Doc(key.Path); doc != nil {
		return doc, 0
	}
	return nil, Absent
}

// Get reads the store itself, so it needs no leader.
func (svc Service) Get(ctx context.Context, get Get) (Document, error) {
	if get.Token != nil {
		if _, err := svc.Sync(ctx, get.Sync); err != nil {
			return Document{}, err
		}
	}
	key, znode, version, err := svc.read(ctx, get.Key)
	if err == nil && znode == nil {
		err = fmt.Errorf("%s does not exist on %s", keyname.Of(key.Path), svc.Cluster)
	}
	return Document{keyname.Of(key.Path), key.Path, version, document.Redact(znode)}, err
}

// Write goes through the log, like a broker's write.
func (svc Service) Write(ctx context.Context, w Write) (result Written, err error) {
	key, before, version, err := svc.read(ctx, w.Key)
	if err != nil {
		return result, err
	}
	name := keyname.Of(key.Path)
	if w.Delete && w.Document != nil {
		return result, errors.New("give either a document or delete, not both")
	}
	if key.Kind.IsMirrored() && !w.Delete {
		return result, fmt.Errorf("%s follows what the brokers have; change it with pulsar-admin", name)
	}
	if key.Kind.IsMirrored() && before == nil { // it may just have been made
		if unseen, err := svc.Look(ctx, []policy.Key{key}); err != nil {
			return result, err
		} else if len(unseen) > 0 {
			return result, fmt.Errorf("the mirror cannot find out whether the broker has %s", name)
		}
		before, version = svc.mirrored(key)
	}
	if key.Kind == policy.FailoverDecision && (!w.Delete || !canary.Is(path.Base(key.Path))) {
		return result, fmt.Errorf("%s steers clients, so only `geosync failover to` changes it", name)
	}
	if w.Version != nil && *w.Version != version {
		return result, fmt.Errorf("%s has version %d on %s, not %d; get it again", name, version, svc.Cluster, *w.Version)
	}
	var after []byte
	if !w.Delete {
		after, err = document.Unredact(w.Document, before)
		if err == nil {
			err = validate(key, after, before)
		}
		if err == nil {
			err = svc.CheckClusters(ctx, after, before)
		}
		if err != nil {
			return result, fmt.Errorf("the document for %s: %w", name, api.Unlogged{Err: err})
		}
	}
	result.Version = version
	result.Change, result.Changed = change.Describe(key, before, after)
	if !result.Changed {
		if !w.DryRun {
			result.Token, err = svc.unchanged(ctx, key)
		}
		return result, err
	}
	// No topic can lie under a name that brokers refuse, and they cannot be asked about it.
	if !w.Delete || legalName.MatchString(strings.ReplaceAll(key.Namespace, "/", "")) {
		err = svc.Endangers(ctx, key, before, after)
	}
	if err == nil {
		err = svc.checkFamily(ctx, key, after != nil)
	}
	if err == nil && !w.DryRun {
		var made change.Made
		made, err = svc.Make(ctx, key, before, after)
		result.Version = made.Version
		result.Token = causal.NewToken(svc.Cluster, key.Path, made.Seen).String()
		if w.Delete {
			result.Version = Absent
		}
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", name, err)
	}
	return result, nil
}

// unchanged returns the token of a key that is as asked. The call may repeat a
// write that was in doubt, and must not pass for more than that one is.
func (svc Service) unchanged(ctx context.Context, key policy.Key) (string, error) {
	if err := svc.Confirm(ctx, key.Path); err != nil {
		return "", fmt.Errorf("%s is as asked on %s, but %w", keyname.Of(key.Path), svc.Cluster, err)
	}
	ctx, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	seen, _ := svc.Latest(ctx, key.Path) // with no leader there is no token, and still nothing to do
	return causal.NewToken(svc.Cluster, key.Path, seen).String(), nil
}

// checkFamily refuses a key without its parent, and a delete above other keys.
func (svc Service) checkFamily(ctx context.Context, key policy.Key, exists bool) error {
	if exists && key.Parent() != "" {
		if _, parent, _, err := svc.read(ctx, key.Parent()); err != nil || parent != nil {
			return err
		}
		return fmt.Errorf("its parent %s does not exist", keyname.Of(key.Parent()))
	}
	if exists {
		return nil
	}
	if key.Kind == policy.PlainTopic { // every cluster would hold its delete for a subscription
		fold := svc.Fold()
		for path := range fold.Under(key.SubscriptionPrefixes()[0]) {
			if len(fold.Get(path).Entry.State.Living()) > 0 {
				return fmt.Errorf("%s lies under it", keyname.Of(path))
			}
		}
	}
	root := key.Path
	depth := 1
	if key.Kind == policy.Namespace { // its partitioned topics lie in a tree of their own
		root = "/admin/partitioned-topics/" + key.Namespace
		depth = 2
	}
	paths, err := store.List(ctx, svc.Store, root, depth)
	for _, path := range paths {
		if child, ok := policy.ParseKey(path, svc.OptIn...); ok && child.Parent() == key.Path {
			return fmt.Errorf("%s lies under it", keyname.Of(path))
		}
	}
	return err
}
