package lint

import (
	"fmt"
	"slices"

	"geosync/cluster"
	"geosync/configs"
)

// The types of finding. Scripts read them.
const (
	relayed        = "relayed"
	matchesNothing = "matches-nothing"
	unlinked       = "unlinked"
	sharedAddress  = "shared-address"
	unmetConcern   = "unmet-concern"
	unchecked      = "unchecked"
	noMajority     = "no-majority"
	clearToken     = "token-in-the-clear"
)

// Finding is a part of a valid file that is probably not what its writer meant.
type Finding struct {
	Type    string `json:"type"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Key is an example of a relayed key, and Route is how it arrives.
	Key   string        `json:"key,omitempty"`
	Route cluster.Route `json:"route,omitempty"`
}

// Check returns a file's findings.
func Check(cfg *configs.Config) []Finding {
	c := &checker{Config: cfg, search: newSearch(), findings: []Finding{}, reported: map[string]bool{}}
	c.addresses()
	c.unlinked()
	c.filters()
	c.concerns()
	c.localGlobs()
	c.relays()
	c.majorities()
	c.clearText()
	return c.findings
}

type checker struct {
	*configs.Config
	search   *search
	findings []Finding
	reported map[string]bool // by message
}

func (c *checker) report(kind, message, fix string) {
	if !c.reported[message] {
		c.reported[message] = true
		c.findings = append(c.findings, Finding{Type: kind, Message: message, Fix: fix})
	}
}

// gaveUp keeps a search that was cut short from passing for a clean result.
func (c *checker) gaveUp(what string, err error) {
	c.report(unchecked, fmt.Sprintf("%s could not be checked: %v", what, err),
		"use fewer globs that start with *, or try keys with --explain")
}

func (c *checker) unlinked() {
	linked := map[string]bool{}
	for _, link := range c.Links {
		linked[link.From], linked[link.To] = true, true
	}
	names := c.Names()
	for i, name := range names {
		if len(names) > 1 && !linked[name] {
			c.report(unlinked, "no link reaches or leaves "+name,
				fmt.Sprintf("add one, like `%s <-> %s`, or remove the cluster", names[(i+1)%len(names)], name))
		}
	}
}

func (c *checker) majorities() {
	for _, group := range c.Failover {
		if group.Automatic && len(c.Clusters) < configs.MinVoters {
			c.report(noMajority, fmt.Sprintf("group %s never fails over by itself: with two clusters there is no majority, since neither can tell a dead peer from a cut link", group.Name),
				"add a third cluster to the file, which need not be in the group, or set `automatic: false`")
		}
	}
}

func (c *checker) addresses() {
	type user struct {
		cluster string
		configs.Endpoint
	}
	users := map[string][]user{}
	for _, member := range c.Clusters {
		for _, own := range member.Endpoints() {
			at := slices.IndexFunc(users[own.Address], func(other user) bool {
				return other.cluster != member.Name && own.Clashes(other.Endpoint)
			})
			if at >= 0 {
				other := users[own.Address][at]
				fix := "give each cluster its own address or, if they lie in separate networks, its outer ones under `external`"
				if own.Key == "store" && other.Key == "store" {
					fix = "give each cluster its own ensemble or chroot"
				}
				c.report(sharedAddress, fmt.Sprintf("%s of %s and %s of %s are both at %s",
					other.Key, other.cluster, own.Key, member.Name, own.Address), fix)
			}
			users[own.Address] = append(users[own.Address], user{member.Name, own})
		}
	}
}
