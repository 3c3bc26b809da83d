package keys

import (
	"context"
	"testing"

	"geosync/compaction"
	"geosync/internal/ops/change"
	"geosync/policy"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

func TestADeleteFindsWhatTheMirrorHadYetToLog(t *testing.T) {
	fold := compaction.NewSnapshot()
	svc := Service{Maker: change.Maker{
		Store: memory.NewStore().Reader(),
		Fold:  func() *compaction.Snapshot { return fold },
		Look: func(_ context.Context, keys []policy.Key) ([]policy.Key, error) {
			record := wal.Record{Header: wal.Header{Seq: 1}, Path: keys[0].Path, Entry: policy.Entry{Doc: []byte("{}")}}
			fold.Add(record, record.Encode().Payload)
			return nil, nil
		},
		AtStake: func(context.Context, policy.Key) (bool, error) { return false, nil },
	}}
	written, err := svc.Write(t.Context(), Write{Key: "subscription:persistent://acme/orders/t/new", Delete: true, DryRun: true})
	if err != nil || !written.Changed || written.Action != change.Delete {
		t.Errorf("got %+v, %v", written, err)
	}
}
