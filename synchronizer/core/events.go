package core

import (
	"time"

	"geosync/cluster"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

// Event is something that happened. The caller drops the events of a reader
// once a Tail or a StopTail ends it, and those of a term once it Ends.
type Event interface{ event() }

type isEvent struct{}

func (isEvent) event() {}

// Events of the sidecar.
type (
	// Started comes first.
	Started struct{ isEvent }
	// Ticked comes a few times a second.
	Ticked struct{ isEvent }
	// Tailed carries the next message of this cluster's own log.
	Tailed struct {
		isEvent
		Message wal.Message
	}
	// TailPolled carries that log's head.
	TailPolled struct {
		isEvent
		Head wal.Position
	}
	// TailBroke ends the reader.
	TailBroke struct {
		isEvent
		Err error
	}
	// Elected starts a term. Actor, LogID and Secret are new and random; LogID names
	// the log only if it has no name yet.
	Elected struct {
		isEvent
		Actor, LogID, Secret string
	}
	// Submitted is a client's write. Exactly one Reply answers it.
	Submitted struct {
		isEvent
		Ticket uint64
		// Term is the actor of the one term that may take the write.
		Term string
		// ID is the same in every attempt at one write.
		ID       uint64
		Ops      []store.Op
		Deadline time.Time
	}
	// Ordered is an operator's decision on a hold, or the mirror's sighting. Exactly one Reply answers it.
	Ordered struct {
		isEvent
		Ticket uint64
		Key    policy.Key
		Action Action
		// Prefer names the cluster whose values win an approved first join.
		Prefer string
		// Seen is the SeenID of the state that the operator reviewed.
		Seen string
		// Sighting and Doc are for mirrored keys.
		Sighting policy.Sighting
		Doc      []byte
		// By is as in a store.Op.
		By string
	}
	// Lacking has the latest records of these keys appended again, except those beyond Head. Exactly one Reply answers it.
	Lacking struct {
		isEvent
		Ticket uint64
		Log    string
		Head   uint64
		Paths  []string
	}
	// RulesChosen replaces the options that can change.
	RulesChosen struct {
		isEvent
		Drift Drift
		// SharedWith names the other clusters whose brokers write to the store too.
		SharedWith []string
		Holds      policy.Holds
		Graph      cluster.Graph
	}
	// Touched says that a key's znode changed, perhaps behind geosync's back.
	Touched struct {
		isEvent
		Key policy.Key
	}
	// Vanished follows the Touched of a znode that was deleted.
	Vanished struct {
		isEvent
		Key policy.Key
	}
	// WatchResumed says that changes of znodes may have gone unreported.
	WatchResumed struct{ isEvent }
	// ScanAsked has the store compared with the log. What the watch has seen still holds.
	ScanAsked struct{ isEvent }
	// BrokersLearned carries what the cluster's brokers say about themselves.
	BrokersLearned struct {
		isEvent
		Brokers policy.Brokers
	}
)

// Events of a term.
type (
	// Failed reports any doubt: an effect that failed, or a lost lease.
	Failed struct {
		isEvent
		Err error
	}
	// CheckpointRead answers ReadCheckpoint.
	CheckpointRead struct {
		isEvent
		Data     []byte
		Stat     store.Stat
		Bypassed []Bypassed
		Capacity int // of the store
	}
	// Condemned says that the log has lost records, though it still takes more.
	// The term stores that in the checkpoint, so that no successor serves.
	Condemned struct {
		isEvent
		Log, Reason string
	}
	// Acquired answers Acquire.
	Acquired struct{ isEvent }
	// Appended answers Append.
	Appended struct {
		isEvent
		Messages []wal.Message // with their positions
	}
	// Observed answers Observe.
	Observed struct {
		isEvent
		Nodes []store.Node
	}
	// Applied answers Apply.
	Applied struct {
		isEvent
		Stats []store.Stat
	}
	// Conflicted answers an Apply that met store.ErrConflict.
	Conflicted struct {
		isEvent
		Landed map[string]store.Stat // as store.Landed gives it
	}
	// Listed answers List.
	Listed struct {
		isEvent
		Paths []string
	}
	// Answered answers Ask.
	Answered struct {
		isEvent
		Key    policy.Key
		Answer policy.Answer
	}
	// Learned carries a state that came by another way than a link.
	Learned struct {
		isEvent
		Key   policy.Key
		State merge.State
	}
	// Delivered carries a link's changes. A link waits for Merged before the next.
	Delivered struct {
		isEvent
		cluster.Delivery
	}
)

// Effect is something for the caller to do.
type Effect interface{ effect() }

type isEffect struct{}

func (isEffect) effect() {}

// The effects.
type (
	// Tail replaces the reader of this cluster's own log.
	Tail struct {
		isEffect
		From wal.Position
		// Pause asks for a short wait first, since the last reader failed.
		Pause bool
	}
	// StopTail closes that reader, until the next Tail.
	StopTail struct{ isEffect }
	// ReadCheckpoint asks for store.Lease.Checkpoint, and the bypass's journal.
	ReadCheckpoint struct{ isEffect }
	// Acquire asks for wal.Log.Acquire.
	Acquire struct {
		isEffect
		Create bool
	}
	// Append asks for wal.Writer.Append.
	Append struct {
		isEffect
		Messages []wal.Message
	}
	// Observe asks for store.Lease.Read.
	Observe struct {
		isEffect
		Paths []string
	}
	// Apply asks for store.Lease.Apply.
	Apply struct {
		isEffect
		Ops        []store.Op
		Checkpoint []byte
	}
	// List asks for store.Differing, against a Snapshot that is taken no earlier.
	List struct {
		isEffect
		All bool
	}
	// Ask puts a question about a key to the broker.
	Ask struct {
		isEffect
		Key      policy.Key
		Question policy.Question
		// Awaited says that a link, an operator or a client waits for the answer.
		Awaited bool
	}
	// Serve says that the term takes writes, and where its links resume.
	Serve struct {
		isEffect
		Cursors map[string]cluster.Cursor
	}
	// Merged says that a source's delivery is applied.
	Merged struct {
		isEffect
		Source string
	}
	// Reply answers a Submitted, an Ordered or a Lacking.
	Reply struct {
		isEffect
		Ticket uint64
		Result store.Result
		// Retry says that the term failed the write, and the next may not.
		Retry bool
	}
	// End closes the writer and resigns the lease.
	End struct {
		isEffect
		Err error
	}
)
