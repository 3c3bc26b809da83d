package failover

import (
	"strings"
	"testing"
	"time"

	"geosync/configs"
)

func TestAWindowVotes(t *testing.T) {
	p, now := configs.Probe{Window: 8500 * time.Millisecond, Errors: 3, Share: 0.5}, time.Unix(1000, 0)
	// A probe a second, the last of them now; x failed.
	for probes, want := range map[string]vote{
		"": "", ".": up, "xx": "", "xxx": down, "...xxx": down, "....xxx": "", "xx.": up, "xxxx.": "", ".x.x.x": down,
		"xxxxxx.........": up, "xxxxxxxx.......xx": "",
	} {
		var w window
		for i, mark := range probes {
			w = append(w, sample{now.Add(time.Duration(i+1-len(probes)) * time.Second), mark == 'x'})
		}
		if got := w.vote(p, now); got != want {
			t.Errorf("%q votes %q, want %q", probes, got, want)
		}
	}
}

// says is a sidecar, as "CLUSTER ON-EAST ON-WEST", and "idle" if it does not lead.
func says(line string) gossip {
	words := strings.Fields(line)
	return gossip{Cluster: words[0], Leads: len(words) == 3, Votes: map[string]map[string]vote{"orders": {"east": vote(words[1]), "west": vote(words[2])}}}
}

func TestOnlyAMajorityOfAllClustersMoves(t *testing.T) {
	for name, c := range map[string]struct {
		clusters, sidecars, active string
		byVote                     bool
		want                       string
	}{
		"two of three":                       {"east west dr", "west down up; dr down up", "east", false, "west"},
		"one observer":                       {"east west dr", "east up up; west up up; dr down up", "east", false, ""},
		"all that are heard, but a minority": {"east west dr", "west down up", "east", false, ""},
		"a cluster votes once":               {"east west dr", "west down up; west down up", "east", false, ""},
		"sidecars that disagree":             {"east west dr", "west down up; dr down up; dr up up", "east", false, ""},
		"half of four":                       {"east west dr far", "west down up; dr down up", "east", false, ""},
		"two clusters, though both agree":    {"east west", "east down up; west down up", "east", false, ""},
		"a target that most cannot reach":    {"east west dr", "west down up; dr down down", "east", false, ""},
		"a target with no leader":            {"east west dr", "west down up idle; dr down up", "east", false, ""},
		"back from a vote":                   {"east west dr", "east up up; dr up up", "west", true, "east"},
		"not back from an operator's move":   {"east west dr", "east up up; dr up up", "west", false, ""},
		"away from an operator's dead pick":  {"east west dr", "east up down; dr up down", "west", false, "east"},
		"never back to a lesser cluster":     {"east west dr", "east up up; west up up", "east", true, ""},
	} {
		cfg, g := file(t, "failback: true", strings.Fields(c.clusters)...)
		var sidecars []gossip
		for line := range strings.SplitSeq(c.sidecars, ";") {
			sidecars = append(sidecars, says(line))
		}
		votes, current := countVotes(cfg, "orders", sidecars), decision{Automatic: c.byVote}
		m := votes.proposal(g, c.active, current)
		if m.to != c.want {
			t.Errorf("%s: %+v, want %q", name, m, c.want)
		}
		g.Failback = false
		if m.failback && votes.proposal(g, c.active, current).to != "" {
			t.Errorf("%s: it fails back unasked", name)
		}
	}
}

func TestAProposalMustLastAndRespectTheHoldDown(t *testing.T) {
	_, g := file(t, "holdDown: 60s", "east", "west")
	away, back, start := proposal{"east", "west", false}, proposal{"west", "east", true}, time.Unix(1000, 0)
	var d proposalTimer
	for _, c := range []struct {
		second, decided int
		proposal
		want bool
	}{
		{0, -900, away, false}, {10, -900, away, false}, {11, -900, away, true},
		{12, -900, proposal{}, false}, {13, -900, away, false}, {23, -900, away, false}, // a break starts it again
		{30, -20, away, false}, {40, -20, away, true},
		{200, 40, back, false}, {259, 40, back, false}, {260, 40, back, true},
		{300, 40, proposal{}, false}, {900, 40, proposal{}, false},
	} {
		at := func(second int) time.Time { return start.Add(time.Duration(second) * time.Second) }
		if got := d.due(g, c.proposal, at(c.decided), at(c.second)); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestATargetThatFailedGoesLast(t *testing.T) {
	cfg, g := file(t, "", "east", "west", "dr")
	g.Clusters = append(g.Clusters, "dr")
	for declining, want := range map[string]string{"": "west", "west": "dr", "west dr": "west"} {
		sidecars := []gossip{says("west down up"), says("dr down up")}
		for i, s := range sidecars {
			s.Votes["orders"]["dr"] = up
			if strings.Contains(declining, s.Cluster) {
				sidecars[i].Declines = []string{"orders"}
			}
		}
		if m := countVotes(cfg, "orders", sidecars).proposal(g, "east", decision{}); m.to != want {
			t.Errorf("with %q declining: %+v", declining, m)
		}
	}
}

func TestByDefaultOneDeadBrokerIsNotVotedDown(t *testing.T) {
	const session = 30 * time.Second // for which it keeps its topics
	_, g := file(t, "", "east", "west")
	var w window
	died := time.Unix(1000, 0)
	for after := time.Duration(0); after <= time.Minute; after += g.Probe.Interval {
		w = append(w, sample{died.Add(after), true})
		if got := w.vote(g.Probe, died.Add(after)); after <= session && got == down || after == time.Minute && got != down {
			t.Errorf("after %s it votes %q", after, got)
		}
	}
}
