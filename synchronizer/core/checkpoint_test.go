package core

import (
	"bytes"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"

	"geosync/cluster"
	"geosync/policy"
	"geosync/wal"
)

// Neither the file nor what it means ever changes.
func TestTheGoldenCheckpointOpensWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/checkpoint-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	want := Checkpoint{Version: 1, Log: "mfrggzdfmztwq", Applied: 42, Cursors: map[string]cluster.Cursor{
		"dr": {
			Cursor: wal.Cursor{Log: "nbswy3dpeb3w6", Term: "dr/orsxg5dfojwxg", Seq: 3, Position: wal.Position{Ledger: 2, Entry: 4, Slot: 1}},
			Filter: "0123456789abcdef",
		},
		"west": {Cursor: wal.Cursor{Log: "onswg4tforzxi", Term: "west/pfxxk4tomfwwk", Seq: 17, Position: wal.Position{Ledger: 9, Entry: 20, Slot: 2}}},
	}}
	if got, err := DecodeCheckpoint(data); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if got := want.Encode(); !bytes.Equal(got, data) {
		t.Errorf("the encoding has changed: %s", got)
	}
}

func TestTheGoldenCheckpointOfALostLogOpensWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/checkpoint-v1-lost.json")
	scope := policy.Scope{Local: []policy.Local{{Namespaces: []string{"acme/*"}, Fields: []string{"persistence"}}}, RateLimitsFrom: "east"}
	want := Checkpoint{Version: 1, Log: "mfrggzdfmztwq", Applied: 42, Cursors: map[string]cluster.Cursor{}, Scope: fingerprint(scope), Lost: "ledger 7 is gone"}
	if got, bad := DecodeCheckpoint(data); err != nil || bad != nil || !reflect.DeepEqual(got, want) || !bytes.Equal(want.Encode(), data) {
		t.Errorf("got %+v, %v; want %s", got, errors.Join(err, bad), want.Encode())
	}
}

func TestNoCheckpointIsAFirstStart(t *testing.T) {
	if got, err := DecodeCheckpoint(nil); err != nil || got.Version != checkpointVersion || got.Log != "" || got.Cursors == nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestADamagedOrNewerCheckpointStopsTheLeader(t *testing.T) {
	for data, cause := range map[string]string{
		`{"version":1,"log":"L"`:               "damaged",
		`{"version":1,"log":"L","applied":-1}`: "damaged",
		`{"version":1,"applied":3}`:            "damaged",
		`{"log":"L"}`:                          "damaged",
		`null`:                                 "damaged",
		`{"version":2,"log":"L"}`:              "format 2",
		`{"log":{"id":7},"version":2}`:         "format 2",
	} {
		if _, err := DecodeCheckpoint([]byte(data)); !errors.As(err, new(Stopped)) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", data, err, cause)
		}
	}
}
