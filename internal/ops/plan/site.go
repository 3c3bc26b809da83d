package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/configs"
	"geosync/internal/ops/direct"
	"geosync/internal/ops/holds"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/store"
	"geosync/internal/topics"
	"geosync/internal/topics/mirror"
	"geosync/policy"
	"geosync/policy/keyname"
	"geosync/wal"
	"geosync/wal/follow"
	"geosync/wal/topic"
)

// answerTime is how long a store or a broker may take to show that it is there.
const answerTime = 10 * time.Second

// CheckStores refuses stores that have one name in two networks, since one would be read for both.
func CheckStores(cfg *configs.Config) error {
	for i, c := range cfg.Clusters {
		for _, other := range cfg.Clusters[:i] {
			if c.Store.String() == other.Store.String() && !c.SharesStore(other) {
				return fmt.Errorf("plan reads the stores itself, and those of %s and %s are both called %s; give it a file in which each has an address that leads there from here, such as a port-forward's",
					other.Name, c.Name, c.Store)
			}
		}
	}
	return nil
}

// ReadSite reads a cluster: its store, its broker and, if a sidecar has run, its
// log, since only that tells a delete from an absence. The site's questions
// last as long as ctx.
func ReadSite(ctx context.Context, cfg *configs.Config, c configs.Cluster) (Site, error) {
	credentials := auth.New(c.Name, c.Security.Pulsar)
	broker := &topics.Broker{Client: admin.NewWith(c.Admin, credentials, nil)}
	s := Site{Cluster: c, Znodes: map[string][]byte{}, Made: map[string]int64{}, Entries: map[string]policy.Entry{}}
	s.Ask = func(key policy.Key, question policy.Question) policy.Answer {
		answer, _ := broker.Answer(ctx, key, question, maps.Values(s.Znodes)) // it is then the worst
		return answer
	}
	assess := holds.Assessor(ctx, broker, cfg)
	s.Assess = func(place policy.Place, e policy.Entry) holds.Stakes {
		stakes := assess(place, e)
		if stakes.Usage == nil && place.Key.HoldsTopics() {
			if usage, err := broker.Usage(ctx, place.Key); err == nil {
				stakes.Usage = &usage
			}
		}
		return stakes
	}
	naming, cancelNaming := context.WithTimeout(ctx, answerTime)
	defer cancelNaming()
	if err := broker.CheckName(naming); errors.Is(err, admin.ErrWrongName) {
		return s, fmt.Errorf("at %s, %w", c.Admin, err)
	}
	hasLog, err := s.readStore(ctx)
	if err != nil {
		return s, fmt.Errorf("cannot read the store of cluster %s at %s: %w", c.Name, c.Store, err)
	}
	brief, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	s.Brokers, err = broker.Describe(brief)
	if err != nil {
		return s, fmt.Errorf("cannot ask the brokers of cluster %s at %s: %w", c.Name, c.Admin, err)
	}
	log, err := topic.Open(topic.Options{Cluster: s.Name, URL: s.Pulsar, ListenerName: s.ListenerName, Credentials: credentials})
	if err == nil {
		defer log.Close()
	}
	if err == nil && hasLog {
		err = s.readLog(ctx, log)
	}
	if err != nil {
		return s, fmt.Errorf("cannot read the log of cluster %s at %s: %w", c.Name, c.Pulsar, err)
	}
	err = s.survey(ctx, topics.Options{
		Cluster: c.Name, Broker: broker,
		Scope: func(key policy.Key, lists policy.Lists) mirror.Scope {
			return mirror.Scope{Kinds: cfg.Mirrors(c.Name, key, lists)}
		},
		Connect: func() (pulsar.Client, error) { return log.Connect(answerTime, func(error) {}) }, // the survey reports a denial
	})
	if err != nil {
		return s, fmt.Errorf("cannot read the topics of cluster %s at %s: %w", c.Name, c.Admin, err)
	}
	return s, nil
}

// survey asks the brokers about the namespaces of which the log has no mirrored key.
func (s *Site) survey(ctx context.Context, options topics.Options) (err error) {
	logged := map[string]bool{}
	for path, entry := range s.Entries {
		if key := keyname.At(path); key.Kind.IsMirrored() && entry.Has != nil {
			logged[key.Namespace] = true
		}
	}
	fresh := slices.DeleteFunc(keysOf(s.Znodes), func(key policy.Key) bool {
		return key.Kind != policy.Namespace || logged[key.Namespace] || len(options.Scope(key, policy.ReadPolicies(s.Znodes[key.Path]).Lists).Kinds) == 0
	})
	if len(fresh) > 0 {
		s.Sightings, err = topics.Survey(ctx, options, s.Znodes, fresh)
	}
	return err
}

func (s *Site) readStore(ctx context.Context) (hasLog bool, err error) {
	own := direct.Store(s.Cluster)
	defer own.Close()
	brief, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	records, err := store.List(brief, own, "/admin/clusters", 1)
	if err != nil {
		return false, err
	}
	for _, record := range records {
		s.Records = append(s.Records, path.Base(record))
	}
	if !slices.Contains(s.Records, s.Name) {
		return false, errors.New("it has no record of that cluster; check the chroot, or Oxia's namespace and its keySorting, or, if the store is new, run `geosync split` first")
	}
	checkpoint, err := own.Checkpoint(ctx)
	if err != nil {
		return false, err
	}
	return checkpoint != nil, store.Nodes(ctx, own, s.Scope.OptIn, func(key policy.Key, node store.Node) {
		s.Znodes[key.Path] = node.Data
		s.Made[key.Path] = node.Stat.CreatedAt
	})
}

func (s *Site) readLog(ctx context.Context, log *topic.Log) error {
	var unreadable error
	latest := map[string]uint64{}
	_, err := follow.Scan(ctx, log, wal.Position{}, func(m wal.Message) bool {
		var record wal.Record
		record, unreadable = wal.Decode(m)
		if _, ok := policy.ParseKey(record.Path, s.Scope.OptIn...); ok && record.Seq > latest[record.Path] {
			s.Entries[record.Path], latest[record.Path] = record.Entry, record.Seq
		}
		return unreadable == nil
	})
	return errors.Join(err, unreadable)
}
