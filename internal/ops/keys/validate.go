package keys

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"geosync/policy"
)

func parse(data []byte) (object map[string]any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&object) // what is no object has no fields
	return object
}

// validate refuses a document that a broker could not read, or would not have written.
func validate(key policy.Key, doc, stored []byte) error {
	if stored == nil {
		if err := validateName(key); err != nil {
			return err
		}
	}
	if key.Kind == policy.ClusterRecord {
		return nil
	}
	if err := fitsFields("", parse(doc), key.Document(), parse(stored)); err != nil {
		return err
	}
	p := policy.ReadPolicies(doc)
	if key.Kind == policy.PartitionedTopic && p.Partitions < 1 {
		return errors.New("partitions must be 1 or more")
	}
	if key.Kind == policy.Namespace {
		if faults := slices.Concat(p.Faults(), p.Refused(), bundleFaults(p)); len(faults) > 0 {
			return errors.New(faults[0])
		}
	}
	return nil
}

// Pulsar's alphabet for names. A broker fails to list a tenant that has any other namespace.
var (
	legalName = regexp.MustCompile(`^[-=:.\w]+$`)
	boundary  = regexp.MustCompile(`^0x[0-9a-f]{8}$`)
)

func validateName(key policy.Key) error {
	name := cmp.Or(key.Namespace, path.Base(key.Path))
	switch parts := strings.Split(name, "/"); {
	case slices.ContainsFunc(parts, func(part string) bool { return !legalName.MatchString(part) }):
		return fmt.Errorf("the name %q can hold only letters, digits and - = : . _", name)
	case len(parts) > 2 && key.Kind == policy.Namespace:
		return errors.New("a namespace is named tenant/namespace; write a topic as persistent://tenant/namespace/topic")
	case strings.Contains(key.Topic, "-partition-"):
		return errors.New(`the topic's name cannot hold "-partition-"`)
	default:
		return nil
	}
}

func bundleFaults(policies policy.Policies) []string {
	if policies.Bundles == nil {
		return nil
	}
	edges := policies.Bundles.Boundaries
	if n := len(edges); n < 2 || n != policies.Bundles.Count+1 || edges[0] != "0x00000000" || edges[n-1] != "0xffffffff" ||
		!slices.IsSorted(edges) || len(slices.Compact(slices.Clone(edges))) < n ||
		slices.ContainsFunc(edges, func(edge string) bool { return !boundary.MatchString(edge) }) {
		return []string{"bundles must have numBundles + 1 boundaries, which rise from 0x00000000 to 0xffffffff"}
	}
	return nil
}
