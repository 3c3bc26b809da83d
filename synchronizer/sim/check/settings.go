package check

import (
	"encoding/json"
	"strconv"
	"strings"
)

// The fields of a namespace that some brokers do not know.
const (
	NewField    = "dispatcherPauseOnAckStatePersistentEnabled"
	FutureField = "fieldThatIsNewerThanTheTable"
)

// Topic is the one that has grants.
const Topic = "persistent://acme/orders/logs"

// horizon is how soon, in seconds, a TTL must strike to count as destroying a backlog.
const horizon = 3600

const (
	partitions  = "/partitions"
	ttl         = "/message_ttl_in_seconds"
	group       = "/resource_group_name"
	replication = "/replication_clusters/"
	allowed     = "/allowed_clusters/"
	admins      = "/adminRoles/"
	properties  = "/properties/"
	grants      = "/auth_policies/"
	topicGrants = grants + "destination_auth/"
	// offload is one setting, since a bucket goes only with its own secret.
	offload = "/offload_policies"
)

// settings maps what one admin call sets, by JSON pointer, to its value. It is
// nil for no document. Among edits, an empty value is a removal.
type settings map[string]string

// read knows only the fields that the simulation writes.
func (c *Checker) read(doc []byte) settings {
	s, known := c.parsed[string(doc)]
	if known || doc == nil {
		return s
	}
	s = settings{}
	var fields map[string]any
	if err := json.Unmarshal(doc, &fields); err != nil {
		c.Fail(NoLostEdit, "%q is not JSON: %v", doc, err)
	}
	for name, value := range fields {
		switch name {
		case "deleted", LocalField: // which has a check of its own
		case "adminRoles", "allowedClusters", "replication_clusters", "allowed_clusters":
			members, _ := value.([]any)
			for _, member := range members {
				text, _ := member.(string)
				s["/"+name+"/"+text] = "true"
			}
		case "properties":
			s.putEach(properties, value)
		case "auth_policies":
			policies, _ := value.(map[string]any)
			s.putEach(grants+"namespace_auth/", policies["namespace_auth"])
			topics, _ := policies["destination_auth"].(map[string]any)
			s.putEach(topicGrants, topics[Topic])
		case "encryption_required":
			if value != false {
				s.put("/"+name, value)
			}
		default:
			s.put("/"+name, value)
		}
	}
	c.parsed[string(doc)] = s
	return s
}

func (s settings) put(name string, value any) {
	if value != nil {
		text, _ := json.Marshal(value) // it was just parsed
		s[name] = string(text)
	}
}

func (s settings) putEach(prefix string, object any) {
	entries, _ := object.(map[string]any)
	for name, value := range entries {
		s.put(prefix+name, value)
	}
}

// diff returns the edits that turn one document into the next.
func diff(old, next settings) settings {
	edits := settings{}
	for name := range old {
		if next[name] == "" {
			edits[name] = ""
		}
	}
	for name, value := range next {
		if old[name] != value {
			edits[name] = value
		}
	}
	return edits
}

// edits returns what a broker of this cluster meant by rewriting a document.
func (c *Cluster) edits(before, after []byte) settings {
	edits := diff(c.checker.read(before), c.checker.read(after))
	for _, field := range c.Drops {
		delete(edits, "/"+field)
	}
	return edits
}

// revocations counts a changed grant too: each has one action, so nothing is left of it.
func (c *Cluster) revocations(before, after []byte) settings {
	had := c.checker.read(before)
	revoked := settings{}
	for name := range c.edits(before, after) {
		if isAccess(name) && had[name] != "" {
			revoked[name] = ""
		}
	}
	return revoked
}

func isList(name string) bool {
	return strings.HasPrefix(name, replication) || strings.HasPrefix(name, allowed)
}

func isTopicGrant(name string) bool { return strings.HasPrefix(name, topicGrants) }

// isNamed reports whether a setting is an entry that users name.
func isNamed(name string) bool {
	return strings.HasPrefix(name, grants) || strings.HasPrefix(name, properties)
}

func isAccess(name string) bool {
	return strings.HasPrefix(name, grants) || strings.HasPrefix(name, admins)
}

// only reports whether every one of the settings is of a kind.
func (s settings) only(kind func(name string) bool) bool {
	for name := range s {
		if !kind(name) {
			return false
		}
	}
	return true
}

// expiresSooner reports whether a backlog would go within the horizon, and sooner than before.
func (s settings) expiresSooner(before settings) bool {
	return s[ttl] != "" && number(s[ttl]) < horizon && (before[ttl] == "" || number(s[ttl]) < number(before[ttl]))
}

// needsGroup reports whether a namespace serves on the cluster only with the resource group.
func (s settings) needsGroup(cluster string) bool { return s[group] != "" && s.lists(cluster) }

func number(value string) int {
	n, _ := strconv.Atoi(value) // no value counts as none
	return n
}

// lists reports whether a namespace names the cluster. If not, its brokers destroy its topics.
func (s settings) lists(cluster string) bool {
	return s[replication+cluster] != "" || s[allowed+cluster] != ""
}

// servable reports whether a broker would accept the two cluster lists.
func (s settings) servable() bool {
	var replicated, restricted, outside bool
	for name := range s {
		restricted = restricted || strings.HasPrefix(name, allowed)
		if cluster, ok := strings.CutPrefix(name, replication); ok {
			replicated = true
			outside = outside || s[allowed+cluster] == ""
		}
	}
	return replicated && (!restricted || !outside)
}
