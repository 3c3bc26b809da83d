package policy

import (
	"cmp"
	"fmt"
	"time"
)

// Release is a release of Pulsar. The zero Release is older than all.
type Release struct{ Major, Minor, Patch int }

// ParseRelease reads a broker's version, such as "4.0.7", and drops any suffix.
func ParseRelease(version string) (Release, error) {
	var r Release
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &r.Major, &r.Minor, &r.Patch); err != nil {
		return Release{}, fmt.Errorf("%.40q is not a Pulsar version", version)
	}
	return r, nil
}

func (r Release) String() string { return fmt.Sprintf("%d.%d.%d", r.Major, r.Minor, r.Patch) }

// Compare orders releases by their numbers.
func (r Release) Compare(other Release) int {
	return cmp.Or(cmp.Compare(r.Major, other.Major), cmp.Compare(r.Minor, other.Minor), cmp.Compare(r.Patch, other.Patch))
}

func (r Release) line() Release { return Release{Major: r.Major, Minor: r.Minor} }

// Upgrade is what to do about a broker whose release is not supported.
const Upgrade = "upgrade it to 3.0.6 or a later 3.0, or to 3.3.1 or later"

// IsSupported reports whether it has allowed_clusters. 3.0.6 and 3.3.1 got the field, and the lines between them never did.
func (r Release) IsSupported() bool {
	return r.Compare(Release{3, 3, 1}) >= 0 || r.line() == Release{Major: 3} && r.Patch >= 6
}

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

// UnloadsUnlisted reports whether each change of a namespace unloads it where only its allowed clusters name this one.
func (b Brokers) UnloadsUnlisted() bool {
	return b.oldest().line().Compare(Release{Major: 4, Minor: 2}) < 0
}
