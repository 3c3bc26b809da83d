package policy

import (
	"testing"

	"geosync/policy/merge"
)

func TestAMissingFieldIsARemovalFromTheReleaseThatKnowsIt(t *testing.T) {
	const without, with = `{"replication_clusters":["east"]}`, `{"allowed_topic_property_keys_for_metrics":["a"],"replication_clusters":["east"]}`
	key, _ := ParseKey("/admin/policies/acme/orders")
	for release, want := range map[Release]string{{}: with, {3, 3, 1}: with, {4, 1, 0}: with, {4, 2, 0}: without, {5, 0, 1}: without} {
		place, by := Place{Key: key, Cluster: "east"}, Author{Stamp: merge.Stamp{Time: 1, Actor: "east"}, Brokers: Brokers{Releases: []Release{release}}}
		entry, err := place.Write(place.Adopt(Entry{}, nil, []byte(with), by), []byte(without), by)
		if err != nil || string(entry.Doc) != want {
			t.Errorf("%v: got %s, %v", release, entry.Doc, err)
		}
	}
}

func TestWhichReleasesHaveAllowedClusters(t *testing.T) {
	for version, want := range map[string]bool{
		"2.11.4": false, "3.0.5": false, "3.0.6": true, "3.0.12": true, "3.1.3": false, "3.2.4": false, "3.3.0": false,
		"3.3.1": true, "4.0.0": true, "4.0.7.1-vendor": true, "5.0.1": true,
	} {
		r, err := ParseRelease(version)
		if unfit := (Brokers{Releases: []Release{r, {5, 0, 1}}}).Unfit(); err != nil || (unfit == nil) != want {
			t.Errorf("%s: got %v, %v", version, unfit, err)
		}
	}
}
