package gateway

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"geosync/internal/store"
	"geosync/internal/store/oxia/wire"
)

const (
	// writeTime is well under the 30 s after which a broker gives up.
	writeTime = 8 * time.Second
	// repeatAge is how old a write can be whose client still sends it again.
	repeatAge = 35 * time.Second
)

// item is one put or delete of a request.
type item struct {
	put    *wire.Put
	remove *wire.Delete
	op     store.Op // if it is logged
	// Each ends with a verdict or a failure, or is left for Oxia.
	verdict *wire.Written
	failure error
}

func (i *item) isOpen() bool { return i.op.Verb != 0 && i.verdict == nil && i.failure == nil }

// refusal is an error that fails a request with its text, and that no client takes for a reason to send it again.
func refusal(format string, args ...any) error {
	return status.Errorf(codes.FailedPrecondition, "geosync refused the write: "+format, args...)
}

func doubt(reason any) error {
	return status.Errorf(codes.DeadlineExceeded, "geosync cannot tell whether the write took effect: %v", reason)
}

func (w *writer) write(request *wire.WriteRequest, mayRepeat bool) (*wire.WriteReply, error) {
	items, err := w.parse(request)
	if err != nil {
		w.front.Warn("a write was refused", "reason", status.Convert(err).Message())
		return nil, err
	}
	// A write outlives the stream that brought it.
	ctx, cancel := context.WithTimeout(w.ctx, writeTime)
	defer cancel()
	w.commit(ctx, items, mayRepeat)
	isAnswered := slices.ContainsFunc(items, func(i *item) bool { return i.verdict != nil && i.verdict.Status == wire.Status_OK })
	if at := slices.IndexFunc(items, func(i *item) bool { return i.failure != nil }); at >= 0 && !isAnswered {
		return nil, items[at].failure
	}
	if err := w.forward(request.GetShard(), items); err != nil && !isAnswered {
		return nil, err
	}
	reply := &wire.WriteReply{}
	for _, i := range items {
		if i.verdict == nil { // an error would fail the others too, and this is the only verdict that fails one alone
			i.verdict = &wire.Written{Status: wire.Status_NO_SESSION}
		}
		if i.put != nil {
			reply.Puts = append(reply.Puts, i.verdict)
		} else {
			reply.Deletes = append(reply.Deletes, i.verdict)
		}
	}
	return reply, nil
}

func (w *writer) parse(request *wire.WriteRequest) (items []*item, _ error) {
	layout, err := w.options.Client.Layout(w.stream)
	switch {
	case err != nil:
		return nil, err
	case layout.Find(request.GetShard()) == nil:
		return nil, errSplit
	case len(request.RangeDeletes) > 0:
		return nil, refusal("a range delete would miss the log")
	}
	for _, put := range request.Puts {
		i := &item{put: put}
		items = append(items, i)
		if err := w.parsePut(i); err != nil {
			return nil, err
		}
	}
	for _, remove := range request.Deletes {
		i := &item{remove: remove}
		items = append(items, i)
		if w.options.Logged(remove.Key) {
			i.op = store.Op{Verb: store.Delete, Path: remove.Key, Version: versionOf(remove.Expected), By: w.by}
			if remove.GetExpected() < 0 { // which is no version, and must not pass for any
				i.verdict = &wire.Written{Status: wire.Status_WRONG_VERSION}
			}
		}
	}
	if at := slices.IndexFunc(items, func(i *item) bool { return i.op.Verb != 0 && layout.Of(i.op.Path) != request.GetShard() }); at >= 0 {
		return nil, refusal("%q belongs to another shard", items[at].op.Path)
	}
	return items, nil
}

func (w *writer) parsePut(i *item) error {
	put := i.put
	isCreate := put.GetExpected() == wire.Absent
	switch marked, fresh := store.FindRefreshMark(put.Value, time.Now()); {
	case fresh: // a count of 0 passes for a create, after which Pulsar also forgets its list of the parent's children
		i.verdict = &wire.Written{Version: &wire.Version{}}
	case marked:
		return refusal("%q bears an old geosync-refresh mark", put.Key)
	case strings.HasPrefix(put.Key, "/admin/") && path.Clean(put.Key) != put.Key:
		return refusal("%q has a part that is empty, . or .., so it could not replicate", put.Key)
	case !w.options.Logged(put.Key), isCreate && (len(put.Value) == 0 || put.Session != nil): // it is no document
	case put.Session != nil || put.Partition != nil || put.Id != nil || put.Count != nil || len(put.ProtoReflect().GetUnknown()) > 0:
		return refusal("%q replicates, so it takes no session, partition key, sequence or index", put.Key)
	case isCreate:
		i.op = store.Op{Verb: store.Create, Path: put.Key, Data: put.Value, By: w.by}
	default:
		i.op = store.Op{Verb: store.Set, Path: put.Key, Data: put.Value, Version: versionOf(put.Expected), By: w.by}
	}
	return nil
}

func versionOf(expected *int64) int64 {
	if expected == nil {
		return store.AnyVersion
	}
	return *expected
}

// commit offers the open items together, so that a refusal is true of all, and again without each that is impossible.
func (w *writer) commit(ctx context.Context, items []*item, mayRepeat bool) {
	for {
		open := slices.DeleteFunc(slices.Clone(items), func(i *item) bool { return !i.isOpen() })
		if len(open) == 0 {
			return
		}
		ops := make([]store.Op, len(open))
		for at, i := range open {
			ops[at] = i.op
		}
		result := w.front.Commit(ctx, w.collisions.Flag(w.by, ops))
		for at, i := range open {
			switch result.Outcome {
			case store.Committed:
				i.verdict = written(i.op.Verb, result.Stats[at])
			case store.Refused:
				if !mayRepeat || !w.isDone(ctx, i) {
					i.failure = refusal("%s", result.Reason)
				}
			case store.InDoubt:
				i.failure = doubt(result.Reason)
			case store.Unlogged:
				i.op = store.Op{}
			case store.Impossible:
				if at == result.Index {
					w.judge(ctx, i, result.Verdict, mayRepeat)
				}
			default:
				w.commit(ctx, open[at:at+1], mayRepeat)
			}
		}
	}
}

func written(verb store.Verb, stat store.Stat) *wire.Written {
	if verb == store.Delete {
		return &wire.Written{}
	}
	version := &wire.Version{Id: stat.Version, Created: uint64(stat.CreatedAt), Modified: uint64(stat.ModifiedAt)}
	if verb == store.Set {
		version.Count = 1 // Pulsar asks only whether it is 0
	}
	return &wire.Written{Version: version}
}

// judge puts the store's reason to refuse an item in Oxia's terms, or has a put that expects nothing tried the other way.
func (w *writer) judge(ctx context.Context, i *item, verdict store.Verdict, mayRepeat bool) {
	isBlind := i.put != nil && i.put.Expected == nil
	switch {
	case verdict == store.NotEmpty:
		i.failure = refusal("%q has children", i.op.Path)
	case verdict == store.NotFound && i.op.Verb == store.Create:
		i.failure = refusal("the parent of %q does not exist", i.op.Path)
	case isBlind && i.op.Verb == store.Set:
		i.op.Verb = store.Create
	case isBlind:
		i.op.Verb = store.Set
	case mayRepeat && w.isDone(ctx, i):
	case verdict == store.NotFound && i.remove != nil && i.remove.Expected == nil:
		i.verdict = &wire.Written{Status: wire.Status_NOT_FOUND}
	default:
		i.verdict = &wire.Written{Status: wire.Status_WRONG_VERSION}
		if mayRepeat {
			w.collisions.Note(w.by, i.op.Path, w.opened)
		}
	}
}

// isDone reports whether an item has met its own first attempt, which any sidecar may have made, and answers it if so.
func (w *writer) isDone(ctx context.Context, i *item) bool {
	nodes, err := w.keys.Read(ctx, []string{i.op.Path})
	if err != nil {
		i.failure = doubt(err)
		return true
	}
	node := nodes[0]
	isSame, at := !node.Exists, w.options.DeletedAt(i.op.Path)
	if i.put != nil {
		isSame = bytes.Equal(node.Data, i.op.Data) && node.Exists && node.Stat.Edited == (i.op.Verb == store.Set)
		at = time.UnixMilli(node.Stat.ModifiedAt)
	}
	if !isSame || time.Since(at).Abs() > repeatAge {
		return false
	}
	i.verdict = written(i.op.Verb, node.Stat)
	if w.options.Confirm != nil {
		if err := w.options.Confirm(ctx, i.op.Path); err != nil {
			i.verdict, i.failure = nil, doubt(err)
		}
	}
	return true
}

// forward has Oxia carry out the items that stay out of the log.
func (w *writer) forward(shard int64, items []*item) error {
	request := &wire.WriteRequest{Shard: &shard}
	left := slices.DeleteFunc(slices.Clone(items), func(i *item) bool { return i.verdict != nil || i.failure != nil })
	for _, i := range left {
		if i.put != nil {
			request.Puts = append(request.Puts, i.put)
		} else {
			request.Deletes = append(request.Deletes, i.remove)
		}
	}
	if len(left) == 0 {
		return nil
	}
	call := &wire.Call{Method: wire.Write, Request: request}
	w.options.Client.Do(w.stream, call)
	if call.Err != nil {
		return call.Err
	}
	verdicts, err := call.Verdicts()
	if err != nil {
		return doubt(err)
	}
	for at, i := range left {
		i.verdict = verdicts[at]
	}
	return nil
}
