package compaction

import "geosync/wal"

const (
	// smallRecords covers the batches in flight, whose records are asked for several times over.
	smallRecords = 2048
	largeRecords = 2
	// largeFrom is the size of a state from which few are kept.
	largeFrom = 4 << 10
)

// decoded keeps the latest records as they were added, which spares decoding them.
type decoded struct {
	small [smallRecords]*wal.Record // by sequence
	large [largeRecords]*wal.Record // the latest first
}

func (d *decoded) add(r wal.Record) {
	if r.Entry.State.Bytes()+len(r.Entry.Doc) < largeFrom {
		d.small[r.Seq%smallRecords] = &r
		return
	}
	if d.large[0] != nil && d.large[0].Path != r.Path {
		copy(d.large[1:], d.large[:])
	}
	d.large[0] = &r
}

// get takes a nil receiver.
func (d *decoded) get(path string, seq uint64) *wal.Record {
	if d == nil {
		return nil
	}
	for _, r := range [...]*wal.Record{d.small[seq%smallRecords], d.large[0], d.large[1]} {
		if r != nil && r.Seq == seq && r.Path == path {
			return r
		}
	}
	return nil
}
