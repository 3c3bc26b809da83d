package concern

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/cluster"
	"geosync/policy/canary"
	"geosync/policy/keyname"
	"geosync/policy/merge"
)

const (
	policies = "/admin/policies/"
	orders   = policies + "acme/orders"
)

// rules has east feed west, which relays all but acme/private to dr.
func rules(concerns ...cluster.Concern) Rules {
	return Rules{Cluster: "east", Concerns: concerns, Graph: cluster.Graph{
		{From: "east", To: "west"}, {From: "west", To: "east"},
		{From: "west", To: "dr", Filter: cluster.Filter{Exclude: []string{"acme/private"}}},
	}}
}

func rule(glob, peers string) cluster.Concern {
	return cluster.Concern{Namespaces: []string{glob}, Peers: peers}
}

func at(time int64) []merge.Stamp { return []merge.Stamp{{Time: time, Actor: "east/1"}} }

func changes(path string, time int64) []cluster.Change {
	return []cluster.Change{{Key: keyname.At(path), State: merge.State{Seen: at(time)}}}
}

func TestTheFirstRuleCountsThePeersThatAKeyFlowsTo(t *testing.T) {
	r := rules(rule("acme/scratch", "local"), rule("acme/*", "all"), rule("acme", "2"), rule("*", "majority"))
	for name, want := range map[string]string{
		"acme/scratch": "{0 []}", "acme/orders": "{2 [west dr]}", "acme/private": "{1 [west]}", "acme": "{2 [west dr]}",
		"other": "{1 [west dr]}", canary.Prefix + "1": "{0 []}",
	} {
		if got := fmt.Sprint(r.For(keyname.At(policies + name))); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// clock drives a ledger whose logs answer each second, unless they are silent.
type clock struct {
	*Ledger
	t      *testing.T
	now    time.Time
	silent string
}

func newClock(t *testing.T) *clock {
	return &clock{Ledger: NewLedger(rules(rule("acme", "all"))), t: t, now: time.Unix(1e9, 0)}
}

func (c *clock) write(name, path string, stamp int64) {
	c.Add(name, changes(path, stamp), time.Time{}, c.now)
}

// after lets seconds pass, and checks why a write is then refused, if it is.
func (c *clock) after(seconds int, refusal string) {
	c.t.Helper()
	for range seconds {
		c.now = c.now.Add(time.Second)
		for _, name := range []string{"east", "west", "dr"} {
			if name != c.silent {
				c.Add(name, nil, c.now, c.now)
			}
		}
		c.Review(c.now)
	}
	if err := c.Admit(c.rules.For(keyname.At(orders))); (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
		c.t.Fatalf("got %v, want %q", err, refusal)
	}
}

func TestAPeerLeavesAfterFiveSecondsAndRejoinsAtTwo(t *testing.T) {
	c := newClock(t)
	c.after(0, "has not been read")
	c.after(1, "")
	c.write("east", orders, 1)
	c.write("west", orders, 1)
	c.after(3, "")
	c.write("east", orders, 2)
	c.write("west", orders, 2)
	c.after(2, "")
	c.after(1, "has 1 (dr: its log lacks a write of acme/orders)")
	c.write("dr", orders, 1)
	c.after(1, "dr: its log lacks") // the second write is 4 s old
	c.write("dr", orders, 2)
	c.after(1, "")

	c.silent = "west"
	c.Fail("west", errors.New("no route"))
	c.after(5, "")
	c.after(1, "west: its log cannot be read: no route")
	c.silent = ""
	c.after(1, "")
}

func TestAPeerThatKeepsUpWithABusyKeyStays(t *testing.T) {
	c := newClock(t)
	c.after(1, "")
	for stamp := range int64(20) {
		c.write("east", orders, stamp+1)
		c.write("west", orders, stamp)
		c.write("dr", orders, stamp)
		c.write("east", policies+"acme/private", stamp)
		c.write("west", policies+"acme/private", stamp)
		c.after(1, "")
	}
}

func TestARestartForgivesNoDebt(t *testing.T) {
	c := newClock(t)
	c.write("east", orders, 1)
	c.write("west", orders, 1)
	c.after(1, "dr: its log lacks")
}

func TestAReplacedLogConfirmsNothing(t *testing.T) {
	c := newClock(t)
	c.after(1, "")
	q := c.rules.For(keyname.At(orders))
	for _, name := range []string{"east", "west", "dr"} {
		if c.Confirm(q, orders, at(2)) == nil {
			t.Fatalf("confirmed before %s has it", name)
		}
		c.write(name, orders, 2)
	}
	if c.Confirm(q, orders, at(1)) != nil || c.Confirm(q, orders, at(2)) != nil || c.Confirm(q, orders, at(3)) == nil {
		t.Fatal("it must confirm the writes up to the second, and no other")
	}
	c.Forget("dr", c.now)
	if c.Confirm(q, orders, at(2)) == nil {
		t.Fatal("a log that was replaced still counts")
	}
	c.after(6, "dr: its log lacks")
}
