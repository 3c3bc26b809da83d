package policy

import (
	"cmp"
	"fmt"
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
