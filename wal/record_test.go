package wal

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"geosync/policy"
	"geosync/policy/merge"
)

var writeGolden = flag.Bool("write-golden", false, "write the golden files that are missing")

// goldenV1 is what the files in testdata/v1 mean. Neither ever changes.
func goldenV1() map[string]Record {
	life, edit := merge.Stamp{Time: 1798000000000, Actor: "east/aaaa"}, merge.Stamp{Time: 1798000000500, Actor: "west/bbbb"}
	lives, doc := merge.Lives{life}, `{"partitions":4,"properties":{"café":"<&>"}}`
	header := Header{Log: "log-id", Term: "west/bbbb", Seq: 300, Checksum: 0xfedcba9876543210, Time: 1798000000600}
	return map[string]Record{
		"barrier": Barrier("east/aaaa", 1798000000000),
		"held": {
			Header: header, Path: "/admin/partitioned-topics/acme/orders/persistent/invoices",
			Entry: policy.Entry{
				State: merge.State{Seen: []merge.Stamp{{Time: 1798000000007, Actor: life.Actor}, edit}, Cells: []merge.Cell{
					{Unit: "", Value: "1", Stamp: life, Lives: lives},
					{Unit: "/partitions", Value: "2", Stamp: edit, Lives: lives},
					{Unit: "/properties/café", Value: `"<&>"`, Stamp: life, Lives: lives},
					{Unit: "/properties/gone", Stamp: edit, Lives: lives},
					{Unit: "spelling", Value: doc, Stamp: edit, Lives: lives},
				}},
				Doc: []byte(doc), Accepted: lives, Hold: "partitions", Frozen: true, WasShown: true,
			},
			Attrs: []byte("\x01\x1f\x05world\x06anyone"), Requests: []uint64{1, 1 << 63},
		},
		"basis": {
			Header: header, Path: "/admin/resourcegroups/gold", Entry: policy.Entry{Doc: []byte(`{"a":1}`)},
			Basis: &Basis{Applied: 299, Revision: 1 << 33, Undo: merge.Units{"/a": "", "/b": "2"}},
		},
		"tombstone": {Header: header, Path: "/admin/policies/acme", Entry: policy.Entry{State: merge.State{Seen: []merge.Stamp{edit}}, WasShown: true}},
		"empty-znode": {Header: header, Path: "/admin/resourcegroups/gold", Entry: policy.Entry{
			State: merge.State{Seen: lives, Cells: []merge.Cell{{Value: "1", Stamp: life, Lives: lives}, {Unit: "bytes", Value: "=", Stamp: life, Lives: lives}}},
			Doc:   []byte{}, Accepted: lives, WasShown: true,
		}},
	}
}

// goldenV2 is what the files in testdata/v2 mean.
func goldenV2() map[string]Record {
	golden := goldenV1()
	life, edit := merge.Stamp{Time: 1798000000000, Actor: "east/aaaa"}, merge.Stamp{Time: 1798000000500, Actor: "west/bbbb"}
	lives, grant := merge.Lives{life}, "/auth_policies/destination_auth/persistent:~1~1acme~1orders~1t/alice"
	golden["kinds"] = Record{Header: golden["held"].Header, Path: "/admin/policies/acme/orders", Entry: policy.Entry{
		State: merge.State{Seen: []merge.Stamp{life, edit}, Cells: []merge.Cell{
			{Value: "1797000000000", Stamp: life, Lives: lives},
			{Unit: grant, Value: `["produce"]`, Stamp: life, Lives: lives},
			{Unit: grant, Value: `["consume"]`, Stamp: edit, Lives: lives, Amends: lives},
			{Unit: "/offload_policies/managedLedgerOffloadDriver", Value: `"s3"`, Stamp: edit, Lives: lives, Kind: merge.Joint},
			{Unit: "note/apart/west", Value: "operator", Stamp: edit, Kind: merge.Incidental},
			{Unit: "note/withdrawn/west" + grant, Value: "unsure", Stamp: edit, Lives: lives, Kind: merge.Incidental},
		}},
		Doc: []byte(`{}`), WasShown: true, Apart: true,
	}}
	golden["mirrored"] = Record{Header: golden["held"].Header, Path: "/geosync-mirror/topics/acme/orders/persistent/t", Entry: policy.Entry{
		State: merge.State{Seen: lives, Cells: []merge.Cell{{Value: "1", Stamp: life, Lives: lives}}}, Accepted: lives, WasShown: true,
		Doc: []byte(`{}`), Has: []byte(`{"properties":{"a":"b"}}`), Trying: []byte(`{}`), Made: 1797000000000,
	}}
	edited, deleted := golden["kinds"], golden["tombstone"]
	undo := merge.Units{"/message_ttl_in_seconds": "60", grant: ""}
	edited.Basis, edited.Change = &Basis{Applied: 3, Revision: 9, Undo: undo}, &Change{Verb: Updated, By: "alice", Undo: undo}
	deleted.Change = &Change{Verb: Deleted, By: "the broker at 10.0.0.3", Undo: merge.Units{"/partitions": "4"}, Ended: deleted.Entry.State.Seen[0]}
	golden["edited"], golden["deleted"] = edited, deleted
	return golden
}

func TestGoldenRecordsOpenWhole(t *testing.T) {
	for version, golden := range map[int]map[string]Record{1: goldenV1(), formatVersion: goldenV2()} {
		for name, want := range golden {
			file := fmt.Sprintf("testdata/v%d/%s.record", version, name)
			payload, err := os.ReadFile(file)
			if err != nil && *writeGolden && version == formatVersion {
				payload = want.Encode().Payload
				err = os.WriteFile(file, payload, 0o644)
			}
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Decode(Message{Key: want.Path, Payload: payload}); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %+v, %v\nwant %+v", file, got, err, want)
			}
			if version == formatVersion && !bytes.Equal(want.Encode().Payload, payload) {
				t.Errorf("%s: the encoding has changed, which needs a new format version", file)
			}
		}
	}
}

func TestDamageIsNeverMisread(t *testing.T) {
	m := goldenV2()["kinds"].Encode()
	for i := range m.Payload {
		flipped := bytes.Clone(m.Payload)
		flipped[i] ^= 1
		for _, payload := range [][]byte{flipped, m.Payload[:i], append(bytes.Clone(m.Payload), byte(i))} {
			if r, err := Decode(Message{Key: m.Key, Payload: payload}); err == nil {
				t.Fatalf("damage at byte %d reads as %+v", i, r)
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	good := goldenV1()["tombstone"]
	for cause, m := range map[string]Message{
		"not written by geosync":  {Key: good.Path, Payload: []byte("hello")},
		"format 3":                {Key: good.Path, Payload: []byte("GSYN\x03")},
		"damaged":                 {Key: good.Path, Payload: []byte("GSYN\x01")},
		`"/admin/policies/other"`: {Key: "/admin/policies/other", Payload: good.Encode().Payload},
	} {
		if _, err := Decode(m); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
}

// Whatever decodes must survive all that a sidecar does with a peer's record.
func FuzzDecode(f *testing.F) {
	for _, r := range goldenV2() {
		payload := r.Encode().Payload
		f.Add(r.Path, payload[:len(payload)-4])
	}
	f.Fuzz(func(t *testing.T, path string, body []byte) {
		r, err := Decode(Message{Key: path, Payload: seal(body)})
		if err != nil {
			return
		}
		if again, err := Decode(r.Encode()); err != nil || !reflect.DeepEqual(again, r) {
			t.Fatalf("%+v came back as %+v, %v", r, again, err)
		}
		if key, ok := policy.ParseKey(path); ok {
			r.Entry.State = goldenV1()["held"].Entry.State.Join(r.Entry.State)
			r.Entry, _ = policy.Place{Key: key, Cluster: "east"}.Decide(r.Entry, policy.Facts{})
			if _, err := Decode(r.Encode()); err != nil {
				t.Fatalf("merged, it cannot be read back: %v", err)
			}
		}
	})
}
