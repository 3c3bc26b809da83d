package policy

import (
	"fmt"
	"strings"
	"testing"

	"geosync/policy/merge"
)

// writeFormat1 writes as the first release did: plain cells, for every living life.
func (c *site) writeFormat1(doc string) {
	next, e := c.Key.shape().Read([]byte(doc)), &c.entry
	if e.Doc == nil {
		e.State = e.State.Create(nil, c.cells(next).As(merge.Plain), 0, c.author().Stamp)
		e.Accepted, e.WasShown = e.State.Living(), true
	} else {
		edits := c.Key.Settings(e.Doc).Diff(next.Units)
		edits[templateUnit] = doc
		e.State = e.State.Update(e.State.Living(), edits.As(merge.Plain), c.author().Stamp)
	}
	e.Doc = []byte(doc)
}

func TestAnOffloadStaysWholeWhileOneClusterIsUpgraded(t *testing.T) {
	doc := func(bucket, secret string) string {
		return fmt.Sprintf(`{"replication_clusters":["east"],"offload_policies":{"managedLedgerOffloadDriver":"aws-s3",`+
			`"s3ManagedLedgerOffloadBucket":%q,"s3ManagedLedgerOffloadCredentialSecret":%q}}`, bucket, secret)
	}
	s := &story{T: t}
	east, west := s.site("east", ordersPath, ""), s.site("west", ordersPath, "")
	east.writeFormat1(doc("old", "old"))
	west.pull(east)
	west.put(doc("new", "old"))
	east.writeFormat1(doc("old", "new"))
	exchange(west, east)
	if changes := east.Key.Settings(east.entry.Doc).Diff(east.Key.Settings([]byte(doc("new", "old")))); len(changes) > 0 || len(east.entry.Conflicts(east.Key)) == 0 {
		t.Errorf("east shows %s, with the conflicts %v", east.entry.Doc, east.entry.Conflicts(east.Key))
	}
}

func TestAnEditTakesNothingFromANamesakeThatFormat1Wrote(t *testing.T) {
	s := &story{T: t}
	east, west := s.site("east", ordersPath, ""), s.site("west", ordersPath, "")
	east.writeFormat1(`{"replication_clusters":["east"]}`)
	west.writeFormat1(`{"replication_clusters":["west"]}`)
	east.AtStake, west.AtStake = true, true
	exchange(east, west)
	east.writeFormat1(`{"replication_clusters":["east"],"auth_policies":{"namespace_auth":{"app":["produce"]}}}`)
	exchange(west, east)
	west.edit(`{"auth_policies":{"namespace_auth":{"app":["consume"]}}}`)
	exchange(east, west)
	if !strings.Contains(string(east.entry.Doc), `"app":["produce"]`) {
		t.Errorf("east shows %s", east.entry.Doc)
	}
}
