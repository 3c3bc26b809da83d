//go:build integration

package gateway_test

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"geosync/integration/internal/lab"
	"geosync/internal/pulsar/admin"
	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

// twins sends the same requests through a gateway and straight to ZooKeeper,
// on two chroots, and expects the same replies, events and znodes. It allows
// for these differences, which docs/gateway.md explains:
//
//   - zxids, times and session ids, which differ between any two chroots;
//   - a multi may be bounced, and then goes op by op, to both sides;
//   - the events of one request may come in another order;
//   - a write is refused if it touches a znode that an ACL closes to geosync.
//
// It leaves out the "auth" scheme, and creates that lack only containers.
type twins struct {
	t               *testing.T
	random          *rand.Rand
	gateway, direct side
	paths           []string
	acls            [][]wire.ACL
	tally           map[string]int
}

// side holds a session for each identity. The first has none, like geosync.
type side struct {
	root    string
	clients []*zktest.Client
}

func compareWithZooKeeper(t *testing.T, s *lab.Cluster, address string, seed uint64, steps int) {
	t.Logf("seed %d", seed)
	name := fmt.Sprintf("seed%d", seed)
	tenant, topics := "/admin/policies/"+name, "/admin/partitioned-topics/"+name+"/a/persistent"
	w := &twins{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), tally: map[string]int{},
		gateway: side{root: s.Store.Chroot()}, direct: side{root: "/twin"},
		paths: []string{
			tenant + "-2", tenant + "-2/a", tenant + "/a", tenant + "/b", tenant,
			topics + "/t", topics + "/u", "/admin/resourcegroups/" + name,
			topics + "/__change_events", "/admin/" + name, // these two stay local
		},
	}
	for _, root := range []string{w.gateway.root, w.direct.root} {
		for _, container := range []string{topics, "/admin/policies", "/admin/resourcegroups"} {
			if _, err := s.ZooKeeper.Store(root).Get(container); err != nil {
				want(t, "making "+container, s.ZooKeeper.Store(root).Put(container, nil), nil)
			}
		}
	}
	w.connect(&w.direct, s.ZooKeeper.Addrs()[0])
	w.connect(&w.gateway, address)
	for range steps {
		w.step()
	}
	t.Log(w.tally)
	for _, kind := range []string{"committed", "bounced", "failed"} {
		want(t, "some logged writes were "+kind, w.tally[kind] > 0, true)
	}
}

func (w *twins) connect(s *side, address string) {
	for range 3 {
		s.clients = append(s.clients, zktest.Dial(w.t, address, zktest.Hello()))
	}
	alice, bob := login(w.t, s.clients[1], "alice"), login(w.t, s.clients[2], "bob")
	anyone := func(perms int32) wire.ACL { return wire.ACL{Perms: perms, Scheme: "world", ID: "anyone"} }
	w.acls = [][]wire.ACL{{alice}, {alice, bob, anyone(1)}, {anyone(31), bob}, {anyone(1 | 2), alice}, {}, {{Perms: 31, Scheme: "unknown"}}}
	for _, c := range s.clients {
		c.Do(wire.OpAddWatch, zktest.Watch(s.root+"/admin"))
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func (w *twins) randomWrite(inMulti bool) wire.Write {
	r := w.random
	write := wire.Write{
		Op:      pick(r, wire.OpCreate, wire.OpCreate, wire.OpCreate2, wire.OpSetData, wire.OpSetData, wire.OpSetData, wire.OpDelete, wire.OpDelete),
		Path:    pick(r, w.paths...),
		Data:    fmt.Appendf(nil, `{"n":%d}`, r.IntN(3)),
		Version: pick[int32](r, -1, -1, -1, -1, 0, 1),
		ACL:     wire.OpenACL,
	}
	switch r.IntN(24) {
	case 0, 1, 2:
		write.ACL = pick(r, w.acls...)
	case 3:
		write.Data = pick(r, nil, []byte{}, []byte("not JSON"))
	case 4:
		write.Flags = 1 // ephemeral
	case 5:
		if inMulti {
			write.Op = wire.OpCheck
		}
	}
	return write
}

func (w *twins) step() {
	who := w.random.IntN(3)
	multi := w.random.IntN(3) > 0
	writes := []wire.Write{w.randomWrite(multi)}
	for multi && w.random.IntN(2) == 0 {
		writes = append(writes, w.randomWrite(multi))
	}
	closed := slices.ContainsFunc(writes, w.closedToGeosync)
	if !w.send(who, multi, writes, closed) {
		w.tally["bounced"]++
		for _, write := range writes {
			closed = closed || w.closedToGeosync(write)
			// The gateway paces this, and its final deadline ends it.
			for !w.send(who, true, []wire.Write{write}, closed) {
				w.tally["bounced again"]++
			}
		}
	}
	for other, c := range w.gateway.clients {
		if other != who { // on an ensemble, only the writer is promised its write
			c.Do(wire.OpSync, wire.Encoder(nil).Text("/"))
		}
	}
	for who := range w.direct.clients {
		want(w.t, fmt.Sprintf("what client %d sees after %s", who, describe(writes)), w.gateway.view(who, w.paths), w.direct.view(who, w.paths))
	}
}

// closedToGeosync says whether the znode or its parent grants everyone less than all.
func (w *twins) closedToGeosync(write wire.Write) bool {
	return slices.ContainsFunc([]string{write.Path, path.Dir(write.Path)}, func(p string) bool {
		reply := w.direct.clients[0].Do(wire.OpGetACL, wire.Encoder(nil).Text(w.direct.root+p))
		return reply.Code != wire.NoNode && !slices.Contains(wire.Decode(reply.Body).ACL(), wire.OpenACL[0])
	})
}

// send returns false if the gateway bounced the request.
func (w *twins) send(who int, multi bool, writes []wire.Write, mayRefuse bool) bool {
	reply, got := w.gateway.write(who, multi, writes)
	switch {
	case reply.Code == wire.ConnectionLoss && multi:
		return false
	case reply.Code == wire.SystemError && mayRefuse:
		w.tally["refused"]++
		return true
	case !logged(writes[0].Path):
	case verdict(reply) == wire.OK:
		w.tally["committed"]++
	default:
		w.tally["failed"]++
	}
	_, expected := w.direct.write(who, multi, writes)
	want(w.t, fmt.Sprintf("the reply to client %d for %s (multi: %v)", who, describe(writes), multi), got, expected)
	return true
}

func describe(writes []wire.Write) (text string) {
	for _, w := range writes {
		text += fmt.Sprintf("[op %d %s %q version %d flags %d %v]", w.Op, w.Path, w.Data, w.Version, w.Flags, w.ACL)
	}
	return text
}

// write returns the reply, and all in it that is to be equal on both sides.
func (s side) write(who int, multi bool, writes []wire.Write) (wire.Reply, string) {
	writes = slices.Clone(writes)
	for i := range writes {
		writes[i].Path = s.root + writes[i].Path
	}
	if !multi {
		reply := s.clients[who].Plain(writes[0])
		d := wire.Decode(reply.Body)
		return reply, fmt.Sprint(reply.Code, s.result(writes[0].Op, d), d.Err())
	}
	reply := s.clients[who].Multi(writes...)
	d, text := wire.Decode(reply.Body), fmt.Sprint(reply.Code)
	for range len(writes) + 1 {
		op, done, code := wire.Opcode(d.Int()), d.Bool(), d.Int()
		text += fmt.Sprintf(" | %d %v %d ", op, done, code)
		if !done {
			text += s.result(op, d)
		}
	}
	return reply, fmt.Sprint(text, d.Err())
}

func (s side) result(op wire.Opcode, d *wire.Decoder) string {
	switch op {
	case wire.OpCreate:
		return strings.TrimPrefix(d.Text(), s.root)
	case wire.OpCreate2:
		return strings.TrimPrefix(d.Text(), s.root) + stat(d)
	case wire.OpSetData:
		return stat(d)
	case wire.OpDelete, wire.OpCheck:
		return ""
	default:
		return fmt.Sprint(d.Int())
	}
}

func stat(d *wire.Decoder) string {
	s := d.Stat()
	return fmt.Sprint(s.Version, s.Cversion, s.Aversion, s.DataLength, s.NumChildren, s.EphemeralOwner != 0, s.Czxid != 0, s.Czxid == s.Mzxid)
}

// view is what one client can read of paths, and the events that it got.
func (s side) view(who int, paths []string) string {
	c := s.clients[who]
	var xids []int32
	for _, p := range paths {
		// Each read also sets a one-time watch.
		xids = append(xids, c.Send(wire.OpGetData, wire.WatchedRead(s.root+p)), c.Send(wire.OpGetACL, wire.Encoder(nil).Text(s.root+p)))
	}
	var text strings.Builder
	for i, p := range paths {
		data, acl := c.Reply(xids[2*i]), c.Reply(xids[2*i+1])
		if d := wire.Decode(data.Body); data.Code != wire.NoNode {
			fmt.Fprintf(&text, "\n%s %d %q %s %v", p, data.Code, d.Bytes(), stat(d), wire.Decode(acl.Body).ACL())
		}
	}
	for _, event := range slices.Sorted(slices.Values(c.Events())) {
		if !strings.HasSuffix(event, admin.BeaconPath) { // the leader writes that by its own clock
			fmt.Fprintf(&text, "\n%s", strings.Replace(event, s.root, "", 1))
		}
	}
	return text.String()
}
