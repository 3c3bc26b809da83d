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

// Escape encodes a topic's or a subscription's name as Pulsar does in a path.
func Escape(name string) string { return javaEscapes.Replace(url.QueryEscape(name)) }

// words start the names of mirrored keys, as in subscription:persistent://acme/orders/invoices/billing.
var words = map[policy.Kind]string{
	policy.PlainTopic: "topic", policy.OwnPolicies: "policies", policy.Schemas: "schemas", policy.Subscription: "subscription",
}

// Mirrored returns the key of a persistent topic, or of something that it has. Only subscriptions and policies take a part.
func Mirrored(kind policy.Kind, namespace, topic, part string) (policy.Key, bool) {
	path := kind.Under(namespace) + Escape(topic)
	if part != "" {
		path += "/" + Escape(part)
	}
	return policy.ParseKey(path, policy.Optional()...)
}

func mirroredPath(name string) (path string, ok bool) {
	word, rest, _ := strings.Cut(name, ":persistent://")
	parts := append(strings.SplitN(rest, "/", 4), "")
	for kind, known := range words {
		if word == known && len(parts) > 3 {
			key, _ := Mirrored(kind, parts[0]+"/"+parts[1], parts[2], parts[3])
			return key.Path, true
		}
	}
	return "", false
}

// Path returns the znode that a user's KEY stands for: a path, a tenant, a
// namespace, a topic's URL, or the name of something that is mirrored.
func Path(name string) string {
	if strings.HasPrefix(name, "/") {
		return name
	}
	if path, ok := mirroredPath(name); ok {
		return path
	}
	domain, rest, isTopic := strings.Cut(name, "://")
	if !isTopic {
		return "/admin/policies/" + name
	}
	namespace, topic := "", rest
	if i := strings.LastIndex(rest, "/"); i >= 0 {
		namespace, topic = rest[:i], rest[i+1:]
	}
	return "/admin/partitioned-topics/" + namespace + "/" + domain + "/" + Escape(topic)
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
		name = TopicOf(key)
	default:
	}
	if key.Kind.IsMirrored() {
		name = words[key.Kind] + ":" + TopicOf(key)
	}
	if key.Part != "" {
		name += "/" + PartOf(key)
	}
	if Path(name) != path {
		return path
	}
	return name
}

// TopicOf returns the URL of a key's topic.
func TopicOf(key policy.Key) string {
	topic, _ := url.QueryUnescape(key.Topic) // what is not encoded has no name
	return key.Domain + "://" + key.Namespace + "/" + topic
}

// PartOf returns the name of a key's subscription, or the scope of its policies.
func PartOf(key policy.Key) string {
	part, _ := url.QueryUnescape(key.Part) // as above
	return part
}
