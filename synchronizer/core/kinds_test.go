package core_test

import (
	"errors"
	"testing"

	"geosync/internal/store"
	"geosync/policy"
	"geosync/synchronizer/core"
	"geosync/wal"
)

// logBehind appends a record as a leader of another release would, and does not apply it.
func (r *rig) logBehind(path string, entry policy.Entry) {
	r.do(core.Failed{Err: errors.New("deposed")})
	fold := r.Snapshot()
	record := wal.Record{Header: fold.Head(), Path: path, Entry: entry}
	record.Seq++
	record.Checksum = fold.Checksum(record.Checksum, path, record.Seq)
	r.must(r.writer.Append([]wal.Message{record.Encode()}))
}

func (r *rig) checkpoint() core.Checkpoint {
	checkpoint, err := core.DecodeCheckpoint(r.store.Checkpoint())
	r.must(err)
	return checkpoint
}

func TestARecordOfAnUnknownKindIsKeptAndNotApplied(t *testing.T) {
	const later = "/admin/later-kind/x"
	r := newRig(t, core.Options{Cluster: "east"})
	r.write(store.Create, tenant, "{}")
	r.logBehind(later, r.Record(tenant).Entry)
	for range 2 {
		r.elect()
		r.write(store.Set, tenant, `{"adminRoles":[]}`)
	}
	if fold := r.Snapshot(); !fold.Whole() || fold.Doc(later) == nil || r.store.Get(later).Exists {
		t.Errorf("the log is whole: %t; it has %q, and the store %+v", fold.Whole(), fold.Doc(later), r.store.Get(later))
	}
	if got, want := r.checkpoint().Skipped, (core.Skipped{After: 1, Kinds: policy.LastKind}); got != want {
		t.Errorf("the checkpoint has skipped %+v, want %+v", got, want)
	}
}

func TestAnUpgradeAppliesWhatTheReleaseBeforeSkipped(t *testing.T) {
	r, other := newRig(t, core.Options{Cluster: "east"}), newRig(t, core.Options{Cluster: "east"})
	r.write(store.Create, gold, `{"publishRateInMsgs":1}`)
	other.write(store.Create, gold, `{"publishRateInMsgs":2}`)
	r.logBehind(gold, other.Record(gold).Entry)
	// A release that knew no resource groups has led since.
	left := r.checkpoint()
	left.Applied, left.Skipped = 2, core.Skipped{After: 1, Kinds: policy.ResourceGroup - 1}
	lease := r.store.Stand(nil)
	_, err := lease.Apply(nil, left.Encode())
	r.must(err)
	lease.Resign()

	r.delays = is[core.Observe]
	r.elect() // this term ends after its first checkpoint
	r.delays, r.delayed = nil, nil
	r.elect()
	r.shows(gold, `{"publishRateInMsgs":2}`, "")
	if got := r.checkpoint().Skipped; got != (core.Skipped{}) {
		t.Errorf("the checkpoint has still skipped %+v", got)
	}
}
