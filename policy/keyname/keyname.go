// Package keyname translates between znode paths and Pulsar's names for them.
package keyname

import (
	"fmt"
	"net/url"
	"strings"

	"geosync/policy"
)

// javaEscapes turns Go's URL encoding into that of Java's URLEncoder.
var javaEscapes = strings.NewReplacer("%2A", "*", "~", "%7E")

// Path returns the znode that a user's KEY stands for: a path, a tenant, a
// namespace or a topic's URL.
func Path(name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	domain, rest, isTopic := strings.Cut(name, "://")
	if !isTopic {
		return "/admin/policies/" + name
	}
	namespace, topic := "", rest
	if i := strings.LastIndex(rest, "/"); i >= 0 {
		namespace, topic = rest[:i], rest[i+1:]
	}
	return "/admin/partitioned-topics/" + namespace + "/" + domain + "/" + javaEscapes.Replace(url.QueryEscape(topic))
}

// Parse returns the key that a user's KEY stands for.
func Parse(name string, optIn ...string) (policy.Key, error) {
	key, ok := policy.ParseKey(Path(name), optIn...)
	_, optional := policy.ParseKey(key.Path, policy.Optional()...)
	switch {
	case ok:
		return key, nil
	case key.Tenant != "" || optional:
		return key, fmt.Errorf("%q stays local: geosync does not replicate it", name)
	default:
		return key, fmt.Errorf("%q is not a key; write it like acme, acme/orders, persistent://acme/orders/invoices or /admin/resourcegroups/gold", name)
	}
}

// At returns the key of a path that is known to be one, whether or not it is opted in here.
func At(path string) policy.Key {
	key, _ := policy.ParseKey(path, policy.Optional()...)
	return key
}

// Of returns Pulsar's name for a znode, or its path if Path would not lead back.
func Of(path string) string {
	key, name := At(path), path
	switch key.Kind {
	case policy.Tenant:
		name = key.Tenant
	case policy.Namespace:
		name = key.Namespace
	case policy.PartitionedTopic:
		topic, _ := url.QueryUnescape(key.Topic)
		name = key.Domain + "://" + key.Namespace + "/" + topic
	default:
	}
	if Path(name) != path {
		return path
	}
	return name
}
