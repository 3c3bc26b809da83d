package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/merge"
)

const (
	ordersPath   = "/admin/policies/acme/orders"
	defaultPath  = "/admin/policies/public/default"
	invoicesPath = "/admin/partitioned-topics/acme/orders/persistent/invoices"
	groupPath    = "/admin/resourcegroups/gold"
)

var pulsarDefaults = NoLimits().With(Policies{Retention: &Retention{}, Inactivity: &Inactivity{Deletes: true, Seconds: 60}})

// story has the one clock that its sites share.
type story struct {
	*testing.T
	clock int64
}

// site is one key on one cluster.
type site struct {
	*story
	Place
	Facts
	entry    Entry
	operator bool // writes with a command, and not through a broker
}

// site returns a cluster that has created the document, unless that is empty.
func (s *story) site(cluster, path, doc string) *site {
	key, _ := ParseKey(path, Optional()...)
	c := &site{story: s, Place: Place{Key: key, Cluster: cluster}}
	c.Brokers = Brokers{Releases: []Release{{5, 0, 1}}, Limits: pulsarDefaults, Records: []string{"east", "west", "north"}}
	if doc != "" {
		c.put(doc)
	}
	return c
}

// shared returns east, which created the document, and west, which received it.
func (s *story) shared(path, doc string) (east, west *site) {
	east, west = s.site("east", path, doc), s.site("west", path, "")
	west.pull(east)
	return east, west
}

func (c *site) author() Author {
	c.clock++
	return Author{Stamp: merge.Stamp{Time: c.clock, Actor: c.Cluster}, Brokers: c.Brokers, Operator: c.operator}
}

// write is a broker's write; nil deletes.
func (c *site) write(doc []byte) error {
	entry, err := c.Write(c.entry, doc, c.author())
	if err == nil {
		c.entry = entry
		c.decide()
	}
	return err
}

func (c *site) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *site) put(doc string) { c.Helper(); c.must(c.write([]byte(doc))) }
func (c *site) remove()        { c.Helper(); c.must(c.write(nil)) }

// edited returns the document with these top-level fields replaced.
func (c *site) edited(fields string) []byte {
	var doc, edits map[string]json.RawMessage
	c.must(json.Unmarshal(c.entry.Doc, &doc))
	c.must(json.Unmarshal([]byte(fields), &edits))
	maps.Copy(doc, edits)
	data, err := json.Marshal(doc)
	c.must(err)
	return data
}

func (c *site) edit(fields string) { c.Helper(); c.must(c.write(c.edited(fields))) }

func (c *site) decide() {
	c.entry, _ = c.Decide(c.Align(c.entry, c.author()), c.Facts)
	c.entry = c.Consent(c.entry, false, c.author())
}

func (c *site) pull(peer *site) {
	c.entry = c.KeepOwn(c.Merge(c.entry, peer.entry.State), c.entry.State, c.author())
	c.decide()
	if again, _ := c.Decide(c.entry, c.Facts); !again.Equal(c.entry) {
		c.Errorf("%s decides %s and then %s", c.Cluster, c.entry.Doc, again.Doc)
	}
}

func exchange(a, b *site) { a.pull(b); b.pull(a) }

func (c *site) approve() {
	if c.entry.Hold == hold.Revocation { // whose approval is a write, and lifts no rule
		var err error
		c.entry, err = c.Approve(c.entry, "", c.author())
		c.must(err)
		c.decide()
		return
	}
	facts := c.Facts
	facts.Approved = true
	c.entry, _ = c.Decide(c.entry, facts)
	c.entry = c.Consent(c.entry, true, c.author())
}

func (c *site) reject() {
	var err error
	c.entry, err = c.Reject(c.entry, c.author())
	c.must(err)
}

// shows checks the document's settings, "" for no znode, and the hold's reason.
func (c *site) shows(doc, hold string) {
	c.Helper()
	var want document.Doc
	if doc != "" {
		want = c.Key.shape().Read([]byte(doc))
	}
	if !sameUnits(c.Key.shape().Read(c.entry.Doc), want) || c.entry.Hold != hold {
		c.Errorf("%s shows %s, held for %q; want %s, held for %q", c.Cluster, c.entry.Doc, c.entry.Hold, doc, hold)
	}
}

// lost checks the units of the edits that lost.
func (c *site) lost(units ...string) {
	c.Helper()
	var got []string
	for _, cell := range c.entry.Conflicts(c.Key) {
		got = append(got, cell.Unit)
	}
	if !slices.Equal(got, units) {
		c.Errorf("%s lists the conflicts %q, want %q", c.Cluster, got, units)
	}
}

func tell(t *testing.T, stories map[string]func(*story)) {
	for name, run := range stories {
		t.Run(name, func(t *testing.T) { run(&story{T: t}) })
	}
}
