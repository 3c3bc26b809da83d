package policy

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"geosync/policy/document"
	"geosync/policy/hold"
)

// realDocuments returns znodes as brokers wrote them, by file name.
func realDocuments(t testing.TB) map[string][]byte {
	files, _ := filepath.Glob("../testdata/documents/*/*.json")
	documents := map[string][]byte{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		documents[file] = data
	}
	if len(documents) == 0 {
		t.Fatal("no documents")
	}
	return documents
}

func TestAPeerGetsTheOriginsBytes(t *testing.T) {
	paths := map[string]string{"tenant": "/admin/policies/acme", "namespace": ordersPath, "partitioned": invoicesPath, "resource": groupPath}
	for file, data := range realDocuments(t) {
		kind, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(file), ".json"), "-")
		if path, replicates := paths[kind]; replicates {
			if _, west := (&story{T: t}).shared(path, string(data)); !bytes.Equal(west.entry.Doc, data) {
				t.Errorf("%s arrives as %s", file, west.entry.Doc)
			}
		}
	}
}

func TestAMergeKeepsEveryDigitAndCharacter(t *testing.T) {
	east, west := (&story{T: t}).shared(ordersPath, string(realDocuments(t)["../testdata/documents/4.2.4/namespace-everything-set.json"]))
	want := east.edited(`{"a":1,"b":2}`)
	east.edit(`{"a":1}`)
	west.edit(`{"b":2}`)
	west.pull(east)
	if !document.Same(west.entry.Doc, want) || !bytes.Contains(west.entry.Doc, []byte("9007199254740993")) {
		t.Errorf("got %s\nwant %s", west.entry.Doc, want)
	}
}

func TestRemovedOffloadPoliciesLeaveNoHusk(t *testing.T) {
	east, west := (&story{T: t}).shared(ordersPath, doc(`{REPL:[EAST],"offload_policies":{"driver":"s3","managedLedgerOffloadReadThreads":2,"extra":{}}}`))
	east.edit(`{"offload_policies":null}`)
	west.edit(doc(`{TTL:1}`))
	west.pull(east)
	if want := doc(`{REPL:[EAST],TTL:1}`); !document.Same(west.entry.Doc, []byte(want)) {
		t.Errorf("got %s, want %s", west.entry.Doc, want)
	}
}

// Whatever three znodes are written, one after another or concurrently, both
// clusters end with the same one.
func FuzzDocuments(f *testing.F) {
	for _, data := range realDocuments(f) {
		f.Add(data, []byte(doc(`{REPL:[EAST],"properties":5}`)), []byte(doc(`{REPL:[EAST,7],"properties":{"a/~":{}}}`)))
		f.Add([]byte(doc(`{REPL:[EAST],"auth_policies":[]}`)), data, []byte("\xff"))
	}
	f.Add([]byte(`{"properties":{"a":"b"},"adminRoles":[1]}`), []byte(`{"properties":"x","adminRoles":["a"]}`), []byte(`{"properties":{"c":"d"}}`))
	lastGrant := `{REPL:[EAST],"auth_policies":{"destination_auth":{"persistent://acme/orders/t":{"a":["consume"]}}}}`
	f.Add([]byte(doc(lastGrant)), []byte(doc(`{REPL:[EAST]}`)), []byte("["))
	f.Fuzz(func(t *testing.T, base, a, b []byte) {
		for _, path := range []string{ordersPath, invoicesPath, "/admin/policies/acme"} {
			s := &story{T: t}
			east, west := s.site("east", path, ""), s.site("west", path, "")
			east.operator = true
			if east.write(append([]byte{}, base...)) != nil {
				return
			}
			west.pull(east)
			if east.write(append([]byte{}, a...)) != nil {
				return
			}
			if !document.Same(east.entry.Doc, a) {
				t.Errorf("wrote %q and read %q", a, east.entry.Doc)
			}
			_ = west.write(append([]byte{}, b...)) // refused if the first was held
			for range 3 {                          // one hold can hide a revocation, whose approval has to cross too
				exchange(east, west)
				east.approve()
				west.approve()
			}
			if east.entry.Hold == "" && west.entry.Hold == "" && !localFlags(base, a, b) && !document.Same(east.entry.Doc, west.entry.Doc) {
				t.Errorf("%s: east has %q and west %q", path, east.entry.Doc, west.entry.Doc)
			}
			if east.entry.Hold != "" && east.entry.Hold != hold.Invalid {
				t.Errorf("%s: held for %q after approval", path, east.entry.Hold)
			}
		}
	})
}

func localFlags(znodes ...[]byte) bool {
	for _, data := range znodes {
		units := documents[Namespace].shape.Split(data)
		if len(keepFields(nil, units, "deleted", "migrated")) > 0 || bytes.Contains(data, []byte("migrated")) {
			return true
		}
	}
	return false
}
