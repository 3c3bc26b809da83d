package failover

import (
	"context"
	"log/slog"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/ops/change"
	"geosync/internal/pulsar/admin"
	"geosync/internal/status"
	"geosync/internal/store"
	"geosync/policy"
	"geosync/policy/merge"
	"geosync/wal"
)

const (
	pollInterval = 500 * time.Millisecond
	pollTimeout  = 3 * time.Second
	// voteLifetime is how long a peer's votes count after it gave them.
	voteLifetime = pollTimeout + 2*pollInterval
)

// Replica is a sidecar's synchronizer.
type Replica interface {
	Status() status.Sidecar
	// Now is the time by which to date a decision.
	Now() time.Time
	Record(path string) wal.Record
	Under(prefix string) []string
	Learn(key policy.Key, state merge.State)
}

// Options connect a Node to its sidecar.
type Options struct {
	Cluster, API string
	Config       func() *configs.Config
	Replica      Replica
	// Held returns the reason of each hold, and of each key that one of these clusters has separated, by path.
	Held func(clusters []string) map[string]string
	// Maker must write with no write concern, which a dead peer would block.
	Maker  change.Maker
	Broker *admin.Client
	Mirror Mirror
	// WritableBookies fails where they cannot be counted.
	WritableBookies func(context.Context) (int, error)
	// RoundTrip produces and consumes on a topic of any cluster.
	RoundTrip func(ctx context.Context, cluster configs.Cluster, topic string) error
	Logger    *slog.Logger
}

// Node is one sidecar's part in failover.
type Node struct {
	Options
	client *api.Client
	moving sync.Mutex // one decision at a time
	// probing keeps readers, who may ask for a probe, to one scratch topic at a time.
	probing sync.Mutex

	mu       sync.Mutex // never held for I/O
	known    *knownGroups
	peers    map[string]heard // by API
	windows  map[watch]window
	declined map[string]time.Time // by group, until when
	interest interest
	// standings has this cluster's for each of its groups, while this sidecar leads.
	standings map[string]status.Standing
	brokers   policy.Brokers
	brokersAt time.Time
}

// heard is a peer's last answer, or the zero gossip if it has given none.
type heard struct {
	gossip
	at time.Time
}

// New returns a node that does nothing until Run.
func New(o Options) *Node {
	return &Node{
		Options: o, client: api.NewClient(o.Config), known: newKnownGroups(o.Cluster, time.Now()),
		peers: map[string]heard{}, windows: map[watch]window{}, declined: map[string]time.Time{},
	}
}

// Run works until ctx ends.
func (n *Node) Run(ctx context.Context) {
	defer n.client.Close()
	var work sync.WaitGroup
	work.Go(func() { n.whileStoreIsDue(ctx, func() { n.readStore(ctx) }) })
	work.Go(func() { n.whileStoreIsDue(ctx, n.syncLog) })
	work.Go(func() { keepEach(ctx, n.followed, n.follow) })
	work.Go(func() { keepEach(ctx, n.watches, n.watch) })
	work.Go(func() { keepEach(ctx, n.automaticGroups, n.moveByVote) })
	work.Wait()
}

func (n *Node) whileStoreIsDue(ctx context.Context, do func()) {
	often(ctx, func() {
		if n.duties().store {
			do()
		}
	})
}

// readStore learns the decisions in this cluster's znodes. The status reports a store that is out of reach.
func (n *Node) readStore(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	paths, err := store.List(ctx, n.Maker.Store, root, 1)
	if err != nil {
		return
	}
	found := map[string]knowledge{}
	if len(paths) > 0 {
		nodes, err := n.Maker.Store.Read(ctx, paths)
		if err != nil {
			return
		}
		for i, node := range nodes {
			found[path.Base(paths[i])] = knowledge{State: n.Replica.Record(paths[i]).Entry.State, Newest: decode(node.Data)}
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.known.learn(time.Now(), found, n.Cluster)
}

// syncLog learns what this cluster's log has, and has the leader log what it lacks.
func (n *Node) syncLog() {
	n.mu.Lock()
	names := slices.Collect(maps.Keys(n.known.groups))
	n.mu.Unlock()
	for _, group := range n.Config().Failover {
		names = append(names, group.Name)
	}
	report := n.Replica.Status()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		n.syncGroup(name)
	}
	n.notePolled()
	n.mu.Lock()
	defer n.mu.Unlock()
	if report.Ready && n.known.consulted[n.Cluster] {
		n.known.working[n.Cluster] = time.Now()
	}
}

// syncGroup returns what is known of a group, and whether the log has it all.
func (n *Node) syncGroup(name string) (known knowledge, logged bool) {
	key, _ := Key(name)
	own := n.Replica.Record(key.Path).Entry.State
	n.mu.Lock()
	n.known.learn(time.Now(), map[string]knowledge{name: {State: own}})
	known = n.known.groups[name]
	n.mu.Unlock()
	if own.Lacks(known.State) {
		if n.hasPolled() {
			n.Replica.Learn(key, known.State)
		}
		return known, false
	}
	return known, true
}

func (n *Node) gossip() gossip {
	report := n.Replica.Status()
	n.mu.Lock()
	defer n.mu.Unlock()
	said := gossip{
		Cluster: n.Cluster, Groups: maps.Clone(n.known.groups), Consulted: slices.Sorted(maps.Keys(n.known.consulted)),
		Leads: report.Role == status.Leader && report.Ready, Votes: map[string]map[string]vote{}, Hears: n.known.hears(time.Now()),
	}
	for group, until := range n.declined {
		if time.Now().Before(until) {
			said.Declines = append(said.Declines, group)
		}
	}
	for w, samples := range n.windows {
		if said.Votes[w.group] == nil {
			said.Votes[w.group] = map[string]vote{}
		}
		said.Votes[w.group][w.cluster] = samples.vote(w.probe, time.Now())
	}
	return said
}

// voters returns what this sidecar says, and what others have said lately.
func (n *Node) voters() []gossip {
	voters := []gossip{n.gossip()}
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, p := range n.otherSidecars() {
		if last := n.peers[p.api]; time.Since(last.at) < voteLifetime {
			voters = append(voters, last.gossip)
		}
	}
	return voters
}

func (n *Node) state(name string) status.Failover {
	n.askedAbout(name)
	cfg := n.Config()
	n.mu.Lock()
	state := n.known.describe(cfg, name, time.Now())
	n.mu.Unlock()
	if group, _ := cfg.Group(name); group.Automatic {
		state.Down = countVotes(cfg, name, n.voters()).down
	}
	return state
}

// Describe adds the file's groups to a status.
func (n *Node) Describe(report *status.Sidecar) {
	for _, group := range n.Config().Failover {
		state := n.state(group.Name)
		n.mu.Lock()
		if standing, known := n.standings[group.Name]; known {
			state.Clusters = []status.Standing{standing}
		}
		n.mu.Unlock()
		report.Failover = append(report.Failover, state)
	}
}

// Vet says why a file must not take the place of the one in force.
func (n *Node) Vet(next *configs.Config) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.known.vet(n.Config(), next)
}
