package backup

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"geosync/compaction"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

// sample has a living key and a tombstone.
func sample() Backup {
	fold, stamp := compaction.NewSnapshot(), merge.Stamp{Time: 1000, Actor: "east/a"}
	living := merge.State{}.Create(nil, merge.Edits{"/adminRoles/ops": {Value: "true"}}, 0, stamp)
	head := wal.Header{Log: "log", Term: "east/a", Time: 1000}
	for _, r := range []wal.Record{
		{Path: "/admin/policies/acme", Entry: policy.Entry{State: living, Doc: []byte(`{"adminRoles":["ops"]}`), Accepted: living.Living(), WasShown: true}},
		{Path: "/admin/policies/gone", Entry: policy.Entry{State: living.Delete(living.Living(), stamp), WasShown: true}},
	} {
		head.Seq++
		head.Checksum = fold.Checksum(head.Checksum, r.Path, head.Seq)
		r.Header = head
		fold.Add(r, r.Encode().Payload)
	}
	return New("east", fold, time.Unix(2, 0))
}

func encoded(t testing.TB) []byte {
	var out bytes.Buffer
	if err := new(sample()).Encode(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// Neither the files nor what they mean ever change. The second has records of format 2.
func TestTheGoldenBackupsOpenWhole(t *testing.T) {
	for _, file := range []string{"testdata/v1.backup", "testdata/v1-records-v2.backup"} {
		got, err := Load(file)
		want := sample()
		if err != nil || got.Header != want.Header || !got.Whole() || !slices.Equal(got.All(), want.All()) {
			t.Fatalf("%s: got %+v, %v", file, got.Header, err)
		}
		for _, path := range want.All() {
			record, err := wal.Decode(wal.Message{Key: path, Payload: want.Payload(path)})
			if err != nil || !reflect.DeepEqual(got.Get(path), record) {
				t.Errorf("%s has %+v, want %+v (%v)", file, got.Get(path), record, err)
			}
		}
	}
	if golden, _ := os.ReadFile("testdata/v1-records-v2.backup"); !bytes.Equal(golden, encoded(t)) {
		t.Error("the encoding has changed")
	}
}

func TestAnyCutOrChangedByteRefusesTheWholeBackup(t *testing.T) {
	good := encoded(t)
	for i := range good {
		changed := bytes.Clone(good)
		changed[i] ^= 1
		for _, data := range [][]byte{good[:i], changed} {
			if b := (Backup{}); b.Decode(bytes.NewReader(data)) == nil || b.Snapshot != nil {
				t.Fatalf("byte %d of %d: it was taken", i, len(data))
			}
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	good := string(encoded(t))
	for data, cause := range map[string]string{
		"": "not a geosync backup", "clusters: {}": "not a geosync backup", good[:4]: "cut off", good[:len(good)-1]: "cut off",
		good + "x": "follows its end", magic + "\x02": "format 2", strings.Replace(good, "east", "west", 1): "damaged",
	} {
		file := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(file, []byte(data), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(file); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.20q: got %v, want %s", data, err, cause)
		}
	}
}

func TestSaveIsPrivateAndReplacesOnlyABackup(t *testing.T) {
	dir, b := t.TempDir(), sample()
	earlier, other := filepath.Join(dir, "earlier"), filepath.Join(dir, "geosync.yaml")
	for file, data := range map[string][]byte{earlier: encoded(t), other: []byte("clusters:")} {
		if err := os.WriteFile(file, data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	err := b.Save(earlier)
	if info, _ := os.Stat(earlier); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
	if b.Save(other) == nil || b.Save(dir) == nil {
		t.Error("it replaced what is no backup")
	}
	b.Cluster = "west"
	if b.Save(earlier) == nil {
		t.Error("it replaced another cluster's backup")
	}
	if left, _ := os.ReadDir(dir); len(left) != 2 {
		t.Errorf("the directory holds %v", left)
	}
}

func FuzzDecode(f *testing.F) {
	good := encoded(f)
	f.Add(good)
	f.Fuzz(func(t *testing.T, data []byte) {
		var b Backup
		if b.Decode(bytes.NewReader(data)) == nil && !bytes.HasPrefix(data, good) {
			t.Errorf("it took a backup that nobody sealed: %+v", b.Header)
		}
	})
}

func TestABackupKeepsRecordsOfAnUnknownKind(t *testing.T) {
	const path = "/admin/later-kind/x"
	fold := sample().Snapshot
	r := wal.Record{Header: fold.Head(), Path: path, Entry: policy.Entry{Doc: []byte("{}")}}
	r.Seq++
	r.Checksum = fold.Checksum(r.Checksum, path, r.Seq)
	fold.Add(r, r.Encode().Payload)
	var stored bytes.Buffer
	var got Backup
	if err := errors.Join(new(New("east", fold, time.Now())).Encode(&stored), got.Decode(&stored)); err != nil {
		t.Fatal(err)
	}
	if !got.Whole() || string(got.Doc(path)) != "{}" || slices.Contains(got.All(), path) || got.ShownCount(false) != 1 {
		t.Errorf("it is whole: %t, has the doc %q, and lists %v", got.Whole(), got.Doc(path), got.All())
	}
}
