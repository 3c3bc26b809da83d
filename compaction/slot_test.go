package compaction

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

func TestALargeFoldIsSmallerThanItsRecordsAndGivesThemBackWhole(t *testing.T) {
	fold, raw, random := NewSnapshot(), map[string][]byte{}, rand.NewChaCha8([32]byte{})
	var seq uint64
	add := func(s *Snapshot, path string, doc []byte) []byte {
		seq++
		key, _ := policy.ParseKey(path)
		by := policy.Author{Stamp: merge.Stamp{Time: int64(seq), Actor: "east/0123456789abc"}}
		entry, err := policy.Place{Key: key, Cluster: "east"}.Write(s.Get(path).Entry, doc, by)
		if err != nil {
			t.Fatal(err)
		}
		r := wal.Record{Header: wal.Header{Log: "0123456789abc", Term: by.Stamp.Actor, Seq: seq, Checksum: random.Uint64()}, Path: path, Entry: entry}
		s.Add(r, r.Encode().Payload)
		return r.Encode().Payload
	}
	topic := func(i int) string { return fmt.Sprintf("/admin/partitioned-topics/acme/orders/persistent/topic-%d", i) }
	for i := range 3 * packFrom {
		raw[topic(i)] = add(fold, topic(i), fmt.Appendf(nil, `{"partitions":%d,"deleted":false}`, 1+i%9))
	}
	var plain, packed int
	for i := packFrom; i < 3*packFrom; i++ {
		plain, packed = plain+len(raw[topic(i)]), packed+len(fold.slot(topic(i)).data)
	}
	if packed > plain/3 {
		t.Errorf("%d bytes of records take %d", plain, packed)
	}

	// Neither a clone's records nor any that are unlike the rest may harm those before.
	clone := fold.Clone()
	for i := range 2 * modelUses {
		add(clone, topic(i), []byte(`{"partitions":99}`))
		noise := make([]byte, 1+i*i/2)
		_, _ = random.Read(noise)
		path := fmt.Sprint("/admin/policies/tenant-", i)
		raw[path], raw[topic(2*i)] = add(fold, path, noise), add(fold, topic(2*i), nil)
	}
	for path, want := range raw {
		if got := fold.Payload(path); !bytes.Equal(got, want) {
			t.Fatalf("%s comes back as %.200q, want %.200q", path, got, want)
		}
	}
	if got := string(clone.Doc(topic(0))); got != `{"partitions":99}` || !clone.Shown(topic(0)) || fold.Shown(topic(0)) {
		t.Errorf("the clone has %s", got)
	}
}

func TestARecordComesBackWholeWhereverItsPathStarts(t *testing.T) {
	const path = "/admin/policies/acme"
	for length := 200; length < 300; length++ {
		fold := NewSnapshot()
		r := wal.Record{Header: wal.Header{Term: strings.Repeat("e", length), Seq: 1}, Path: path}
		fold.Add(r, r.Encode().Payload)
		if got := fold.Payload(path); !bytes.Equal(got, r.Encode().Payload) {
			t.Fatalf("after a term of %d bytes it comes back as %q", length, got)
		}
	}
}
