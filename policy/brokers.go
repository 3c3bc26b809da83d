package policy

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Brokers is what a cluster's brokers last said about themselves.
type Brokers struct {
	Releases []Release // oldest first; empty until they have answered
	Limits   Limits    // where a namespace sets none
	// LocksSchemas says that producers may not update schemas where a namespace does not say.
	LocksSchemas bool
	// GrantsFreely says that a topic need not exist for its grants to be changed.
	GrantsFreely bool
	Records      []string // the clusters that they have a record of
	Bookies      int
	Clock        time.Time // one broker's, just now, or zero
}

// Unfit says why no peer's change is safe beside these brokers, or returns nil.
func (b Brokers) Unfit() error {
	for _, r := range b.Releases {
		if !r.IsSupported() {
			return fmt.Errorf("a broker runs Pulsar %v, which has no %s and so deletes topics that the hold rules take for safe; %s", r, allowed, Upgrade)
		}
	}
	return nil
}

func (b Brokers) oldest() Release {
	if len(b.Releases) == 0 {
		return Release{}
	}
	return b.Releases[0]
}

func (b Brokers) newest() Release {
	if len(b.Releases) == 0 {
		return Release{}
	}
	return b.Releases[len(b.Releases)-1]
}

// ClearsPartitionsFirst reports whether a partitioned topic's delete may take out its partitions' grants before each partition's does.
func (b Brokers) ClearsPartitionsFirst() bool { return b.oldest().Major < 4 }

// MakesPartitions reports whether a client gets a missing partition even where topics are not created on demand.
func (b Brokers) MakesPartitions() bool { return b.oldest().Major >= 4 }

// UnloadsUnlisted reports whether each change of a namespace unloads it where only its allowed clusters name this one.
func (b Brokers) UnloadsUnlisted() bool {
	return b.oldest().line().Compare(Release{Major: 4, Minor: 2}) < 0
}

// Has reports whether the brokers had the thing when they were last asked.
func (b Brokers) Has(r Reference) bool {
	count, _ := strconv.Atoi(r.Name)
	return r.Need == NeedsRecord && slices.Contains(b.Records, r.Name) || r.Need == NeedsBookies && count <= b.Bookies
}
