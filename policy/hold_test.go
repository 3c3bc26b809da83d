package policy

import (
	"testing"

	"geosync/policy/hold"
)

// withTopics is shared, after which west's clients have made topics.
func (s *story) withTopics(path, text string) (east, west *site) {
	east, west = s.shared(path, doc(text))
	west.AtStake = true
	return east, west
}

// twin is a cluster that made the namespace by itself, and has topics in it.
func (s *story) twin(cluster, text string) *site {
	c := s.site(cluster, ordersPath, doc(text))
	c.AtStake = true
	return c
}

func TestClusterListHolds(t *testing.T) {
	tell(t, map[string]func(*story){
		"a revocation and a local write pass held lists": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[EAST,WEST],GRANTS{"alice":["produce"]}GRANTS}`)
			east.edit(doc(`{REPL:[EAST],GRANTS{}GRANTS}`))
			west.pull(east)
			west.edit(doc(`{TTL:5}`))
			east.pull(west)
			west.shows(doc(`{REPL:[EAST,WEST],TTL:5}`), hold.Leave)
			east.shows(doc(`{REPL:[EAST],TTL:5}`), "")
		},
		"the lists are held together": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[WEST]}`)
			east.edit(doc(`{REPL:[EAST]}`))
			west.pull(east)
			west.shows(doc(`{REPL:[WEST]}`), hold.Leave)
		},
		"a failover is not held": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[WEST],ALLOWED:[EAST,WEST]}`)
			east.edit(doc(`{REPL:[EAST]}`))
			west.pull(east)
			west.shows(doc(`{REPL:[EAST],ALLOWED:[EAST,WEST]}`), "")
		},
		"leaving waits even with no topics, and the delete that follows does not": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST,WEST]}`))
			east.edit(doc(`{REPL:[EAST]}`))
			west.pull(east)
			west.shows(doc(`{REPL:[EAST,WEST]}`), hold.Leave)
			east.remove()
			west.pull(east)
			west.shows("", "")
		},
		"valid edits can merge into invalid lists": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[EAST,WEST]}`)
			east.edit(doc(`{REPL:[EAST]}`))
			west.edit(doc(`{REPL:[WEST]}`))
			exchange(east, west)
			west.approve()
			east.shows(doc(`{REPL:[EAST]}`), hold.Invalid)
			west.shows(doc(`{REPL:[WEST]}`), hold.Invalid)
			east.reject()
			west.pull(east)
			west.approve()
			east.shows(doc(`{REPL:[EAST]}`), "")
			west.shows(doc(`{REPL:[EAST]}`), "")
		},
		"replication outside the allowed clusters is invalid": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[WEST]}`))
			east.edit(doc(`{REPL:[EAST,WEST]}`))
			west.edit(doc(`{ALLOWED:[WEST]}`))
			west.pull(east)
			west.shows(doc(`{REPL:[WEST],ALLOWED:[WEST]}`), hold.Invalid)
		},
		"a union is judged from the state, not from accepted lives": func(s *story) {
			east, west := s.site("east", ordersPath, doc(`{REPL:[EAST]}`)), s.site("west", ordersPath, doc(`{REPL:[EAST]}`))
			east.pull(west)
			west.edit(doc(`{REPL:[WEST]}`))
			east.pull(west)
			east.shows(doc(`{REPL:[EAST]}`), hold.Union)
		},
		"local lists never meet": func(s *story) {
			east, west := s.site("east", defaultPath, doc(`{REPL:[EAST]}`)), s.site("west", defaultPath, doc(`{REPL:[WEST],TTL:5}`))
			exchange(east, west)
			east.shows(doc(`{REPL:[EAST],TTL:5}`), "")
			west.shows(doc(`{REPL:[WEST],TTL:5}`), "")
			north := s.site("north", defaultPath, "")
			north.pull(east)
			north.shows(doc(`{REPL:["north"],TTL:5}`), "")
		},
		"lists must be local everywhere or nowhere": func(s *story) {
			west := s.site("west", ordersPath, "")
			west.pull(s.site("east", defaultPath, doc(`{REPL:[EAST]}`)))
			west.approve()
			west.shows("", hold.Invalid)
			if west.write([]byte(doc(`{REPL:[WEST]}`))) == nil {
				s.Error("the write was taken")
			}
		},
		"bytes do not replace a namespace unasked": func(s *story) {
			east, west := s.shared(ordersPath, doc(`{REPL:[EAST,WEST]}`))
			east.put("garbage")
			west.pull(east)
			west.shows(doc(`{REPL:[EAST,WEST]}`), hold.Opaque)
			west.approve()
			west.shows("garbage", "")
			west.AtStake = true
			east.put(doc(`{REPL:[EAST]}`))
			west.pull(east)
			west.shows("garbage", hold.Opaque)
		},
	})
}

func TestLifeHolds(t *testing.T) {
	tell(t, map[string]func(*story){
		"a delete and a create, folded into one record": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[WEST]}`)
			east.remove()
			east.put(doc(`{REPL:[WEST],TTL:1}`))
			west.pull(east)
			west.shows(doc(`{REPL:[WEST]}`), hold.Join)
			if west.write(west.edited(doc(`{TTL:9}`))) == nil {
				s.Error("the write was taken")
			}
		},
		"a second life does not freeze the first": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[WEST],GRANTS{"alice":["produce"]}GRANTS}`)
			west.pull(s.site("north", ordersPath, doc(`{REPL:[WEST],TTL:1}`)))
			east.edit(doc(`{GRANTS{}GRANTS}`))
			west.pull(east)
			west.edit(`{"encryption_required":true}`)
			west.shows(doc(`{REPL:[WEST],"encryption_required":true}`), hold.Join)
		},
		"a rejected life is answered with a create": func(s *story) {
			east, west := s.twin("east", `{REPL:[EAST,WEST],TTL:1}`), s.twin("west", `{REPL:[EAST,WEST],TTL:99}`)
			west.edit(doc(`{TTL:100}`))
			exchange(east, west)
			east.reject()
			west.pull(east)
			east.shows(doc(`{REPL:[EAST,WEST],TTL:1}`), "")
			west.shows(doc(`{REPL:[EAST,WEST],TTL:100}`), hold.Join)
		},
		"topics count without a znode": func(s *story) {
			west := s.twin("west", "")
			west.pull(s.site("east", ordersPath, doc(`{REPL:[EAST]}`)))
			west.shows("", hold.Join)
		},
		"partitioned topics accept every life": func(s *story) {
			west := s.site("west", invoicesPath, `{"partitions":4}`)
			west.AtStake = true
			west.pull(s.site("east", invoicesPath, `{"partitions":4,"ttl":1}`))
			west.shows(`{"partitions":4,"ttl":1}`, "")
		},
		"partitions are never lowered over topics": func(s *story) {
			east, west := s.withTopics(invoicesPath, `{"partitions":4}`)
			east.remove()
			east.put(`{"partitions":2,"ttl":1}`)
			west.pull(east)
			west.shows(`{"partitions":4,"ttl":1}`, hold.Partitions)
		},
		"a delete waits for topics and for children": func(s *story) {
			east, west := s.withTopics(ordersPath, `{REPL:[WEST]}`)
			east.remove()
			for _, west.Facts = range []Facts{{Answer: Answer{AtStake: true}}, {HasChildren: true}} {
				west.pull(east)
				west.shows(doc(`{REPL:[WEST]}`), hold.Delete)
			}
			west.Facts = Facts{}
			west.pull(east)
			west.shows("", "")
		},
		"a child waits for its parent": func(s *story) {
			west := s.site("west", invoicesPath, "")
			west.Orphan = true
			west.pull(s.site("east", invoicesPath, `{"partitions":4}`))
			west.shows("", hold.Parent)
		},
		"a frozen znode is kept until approved": func(s *story) {
			east, west := s.shared(groupPath, `{"a":1}`)
			west.entry.Doc, west.entry.Frozen = []byte(`{"a":2}`), true
			west.pull(east)
			west.shows(`{"a":2}`, hold.Frozen)
			west.approve()
			west.shows(`{"a":1}`, "")
		},
		"and does not go back to one of the lives that it shows": func(s *story) {
			east, west := s.site("east", invoicesPath, `{"partitions":7}`), s.site("west", invoicesPath, `{"partitions":4}`)
			exchange(east, west)
			west.entry = west.Freeze(Entry{}, west.entry.State, west.entry.Doc)
			west.Family = Family{Closed: true, Side: []string{"west"}}
			west.decide()
			west.shows(`{"partitions":7}`, hold.Frozen)
			west.Family = Family{}
			west.decide()
			west.shows(`{"partitions":7}`, "")
		},
	})
}
