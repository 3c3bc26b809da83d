package core_test

import (
	"fmt"
	"testing"
	"time"

	"geosync/internal/store"
	"geosync/synchronizer/core"
	"geosync/wal"
)

func TestWritesBeyondThePendingLimitAreRefusedAtOnce(t *testing.T) {
	const actor = "east/a"
	now := time.Unix(1e9, 0)
	c := core.New(core.Options{Cluster: "east"})
	barrier := wal.Barrier(actor, now.UnixMilli()).Encode()
	barrier.Position = wal.Position{Ledger: 1, Slot: 1}
	for _, event := range []core.Event{
		core.Started{}, core.Elected{Actor: actor, LogID: "log"}, core.CheckpointRead{}, core.Acquired{},
		core.Appended{}, core.Tailed{Message: barrier}, core.Applied{},
	} {
		c.Step(now, event)
	}

	// The store never answers about the first write, so all later ones wait.
	for i := range uint64(core.MaxPendingWrites + 2) {
		op := store.Op{Verb: store.Create, Path: fmt.Sprint("/admin/policies/t", i), Data: []byte("{}")}
		for _, effect := range c.Step(now, core.Submitted{Ticket: i, Term: actor, ID: i, Ops: []store.Op{op}, Deadline: now.Add(time.Minute)}) {
			reply, ok := effect.(core.Reply)
			if !ok {
				continue
			}
			if i != core.MaxPendingWrites+1 || reply.Retry || reply.Result.Outcome != store.Refused || reply.Result.Reason != "4096 writes are waiting already" {
				t.Fatalf("write %d: %+v", i, reply)
			}
			return
		}
	}
	t.Fatal("no write was refused")
}
