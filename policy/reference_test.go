package policy

import (
	"testing"

	"geosync/policy/hold"
)

func TestAChangeWaitsForWhatItRefersTo(t *testing.T) {
	for name, c := range map[string]struct {
		edit    string
		missing Reference
	}{
		"a cluster's record": {`{REPL:[WEST,"south"]}`, Reference{NeedsRecord, "south"}},
		"a resource group":   {`{"resource_group_name":"gold"}`, Reference{NeedsGroup, "gold"}},
		"an entry filter":    {`{"entryFilters":{"entryFilterNames":"a, b"}}`, Reference{NeedsFilter, "b"}},
		"bookies":            {`{"persistence":{"bookkeeperEnsemble":3}}`, Reference{NeedsBookies, "3"}},
	} {
		t.Run(name, func(t *testing.T) {
			east, west := (&story{T: t}).shared(ordersPath, doc(`{REPL:[WEST]}`))
			west.Missing = []Reference{c.missing}
			east.edit(doc(c.edit))
			east.edit(`{"max_topics_per_namespace":1}`)
			west.pull(east)
			west.approve()
			west.shows(doc(`{REPL:[WEST],"max_topics_per_namespace":1}`), hold.Missing)
			west.Missing = nil
			west.pull(east)
			west.shows(string(east.entry.Doc), "")
		})
	}
}

func TestListsWaitForWhatTheNamespaceNamedBeforeItCameHere(t *testing.T) {
	const elsewhere = `{REPL:[EAST],"resource_group_name":"gold"}`
	east, west := (&story{T: t}).shared(ordersPath, doc(elsewhere))
	west.Missing = []Reference{{NeedsGroup, "gold"}}
	east.edit(doc(`{REPL:[EAST,WEST]}`))
	west.pull(east)
	west.shows(doc(elsewhere), hold.Missing)
	west.Missing = nil
	west.pull(east)
	west.shows(string(east.entry.Doc), "")
}

func TestWhatHarmsNothingHereArrives(t *testing.T) {
	for _, text := range []string{`{ALLOWED:[EAST,WEST]}`, `{REPL:["south"],ALLOWED:["south",WEST]}`, `{REPL:[EAST,"south"]}`} {
		s := &story{T: t}
		west := s.site("west", ordersPath, "")
		west.Missing = []Reference{{NeedsRecord, "south"}}
		west.pull(s.site("east", ordersPath, doc(text)))
		west.shows(doc(text), "")
	}
	s := &story{T: t}
	_, west := s.shared("/admin/policies/acme/east/legacy", `{}`)
	west.shows(`{}`, "")
}
