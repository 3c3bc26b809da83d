package recovery

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"geosync/compaction/backup"
	"geosync/internal/store"
	"geosync/synchronizer/core"
	"geosync/synchronizer/memory"
	"geosync/wal"
)

func TestARebuildDropsNoRecordOfAnUnknownKind(t *testing.T) {
	east, west := journals()
	rebuilder := Rebuilder{Cluster: east.name, Journal: func(context.Context, store.Reader) ([]core.Bypassed, error) { return nil, nil }}
	for _, source := range []journal{east, west} {
		r := wal.Record{Header: wal.Header{Seq: source.fold.Head().Seq + 1}, Path: "/admin/later-kind/x"}
		source.fold.Add(r, r.Encode().Payload)
		request := backup.Bundle[RebuildOptions]{Backups: []backup.Backup{source.backup()}}
		_, err := rebuilder.Plan(t.Context(), memory.NewStore().Reader(), request)
		if refused := strings.Contains(fmt.Sprint(err), "upgrade it"); refused != (source.name == east.name) {
			t.Errorf("with the log of %s: %v", source.name, err)
		}
	}
}
