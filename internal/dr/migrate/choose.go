package migrate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"geosync/policy"
	"geosync/policy/canary"
	"geosync/policy/keyname"
)

func parse(namespace string) (policy.Key, error) {
	key, _ := policy.ParseKey(keyname.Path(namespace))
	if key.Kind != policy.Namespace || key.Namespace != namespace || strings.Count(namespace, "/") != 1 {
		return key, fmt.Errorf("%q is not a namespace; write it like acme/orders", namespace)
	}
	return key, nil
}

// movable returns the key of a namespace that may be migrated.
func movable(namespace string) (policy.Key, error) {
	key, err := parse(namespace)
	if err != nil {
		return key, err
	}
	switch _, replicates := policy.ParseKey(key.Path); {
	case key.Tenant == "geosync":
		err = fmt.Errorf("%s is never migrated: that would terminate the cluster's log", namespace)
	case !replicates || canary.Is(key.Tenant):
		err = fmt.Errorf("%s is a system namespace, and is never migrated", namespace)
	}
	return key, err
}

// CheckPattern refuses a glob that can choose nothing.
func CheckPattern(pattern string) error {
	_, err := path.Match(pattern, "")
	if err != nil || strings.Count(pattern, "/") > 1 || slices.Contains(strings.Split(pattern, "/"), "") {
		return fmt.Errorf("%q chooses no namespace; write it like acme/orders or 'acme/*'", pattern)
	}
	if !strings.Contains(pattern, "/") {
		pattern += "/*"
	}
	_, err = movable(pattern)
	return err
}

// choose keeps the order of the patterns. Globs pass over system namespaces.
func choose(patterns, namespaces []string, cluster string) (chosen []policy.Key, err error) {
	for _, pattern := range patterns {
		found := false
		for _, name := range namespaces {
			if key, err := movable(name); err == nil && key.Under(pattern) {
				found = true
				if !slices.Contains(chosen, key) {
					chosen = append(chosen, key)
				}
			}
		}
		if !found {
			return nil, fmt.Errorf("no namespace on %s matches %q", cluster, pattern)
		}
	}
	return chosen, nil
}
