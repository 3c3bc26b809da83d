package main

import (
	"bytes"
	"testing"

	"geosync/compaction"
	"geosync/policy"
	"geosync/wal"
)

func TestALoadedLogIsWholeAndShowsItsDataSet(t *testing.T) {
	for name, c := range map[string]struct {
		set                 dataSet
		writes, keys, stale int
	}{
		"namespaces with a history": {namespaceSet("east", 1001), 3, 1003, 2002},
		"topics":                    {topicSet("east", 1000), 1, 1000, 0},
		"the fewest keys":           {topicSet("east", 3), 1, 3, 0},
	} {
		t.Run(name, func(t *testing.T) {
			compacted, stale := compaction.NewSnapshot(), 0
			err := newScribe("east").writeAll(c.set, c.writes, func(wal.Message) { stale++ }, func(m wal.Message) {
				record, err := wal.Decode(m)
				if err != nil {
					t.Fatal(err)
				}
				compacted.Add(record, m.Payload)
			})
			keys, holds, conflicts := compacted.Counts()
			if err != nil || !compacted.Whole() || keys != c.keys || c.set.keys() != c.keys || stale != c.stale || holds+conflicts > 0 {
				t.Fatalf("whole: %t; %d keys, %d stale records, %d holds, %d conflicts; %v", compacted.Whole(), keys, stale, holds, conflicts, err)
			}
			for _, level := range c.set {
				for _, z := range level {
					key, _ := policy.ParseKey(z.path)
					entry := compacted.Get(z.path).Entry
					view := policy.Place{Key: key, Cluster: "west"}.View(policy.Entry{State: entry.State})
					if !bytes.Equal(entry.Doc, z.data) || len(key.Settings(view).Diff(key.Settings(z.data))) > 0 {
						t.Fatalf("%s holds %s, and a peer would show %s; want %s", z.path, entry.Doc, view, z.data)
					}
				}
			}
		})
	}
}

func TestFamiliesCountEveryNamespace(t *testing.T) {
	got := namespaceSet("east", 1001).families()
	if len(got) != 2 || got[0] != (family{"/admin/policies/bench-0000", 1000}) || got[1] != (family{"/admin/policies/bench-0001", 1}) {
		t.Errorf("got %v", got)
	}
}
