// Package faults_test breaks real clusters, and checks that nothing is lost.
package faults_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

// stampSlack covers stamps, which count whole milliseconds and may run a few ahead of the clock.
const stampSlack = 10 * time.Millisecond

type outcome int

const (
	acknowledged outcome = iota
	refused
	inDoubt
)

// write is one admin call, as its caller saw it. No two writes give a setting
// the same value, and an empty value removes the setting.
type write struct {
	setting, value string
	began, ended   time.Time
	outcome        outcome
	cluster        string
	// isSkewed: some sidecar's clock was wrong meanwhile.
	isSkewed bool
}

// precedes says that w was over before next began. A call that failed is never
// over: the broker may go on with it. Between clusters, only right clocks can tell.
func (w write) precedes(next write) bool {
	canTell := w.cluster == next.cluster || !w.isSkewed && !next.isSkewed
	return canTell && w.outcome == acknowledged && w.ended.Add(stampSlack).Before(next.began)
}

// verdict accounts for every write of a history.
type verdict struct {
	calls      [3]int // by outcome
	shown      [3]int // those whose value is the final one
	superseded int    // acknowledged, and replaced by a later or concurrent write
	lost       int    // acknowledged, and neither shown nor superseded
	violations []string
}

// judge holds a history against the final value of each setting.
func judge(history []write, final map[string]string) (v verdict) {
	bySetting := map[string][]write{}
	for setting := range final {
		bySetting[setting] = nil
	}
	for _, w := range history {
		v.calls[w.outcome]++
		bySetting[w.setting] = append(bySetting[w.setting], w)
	}
	for _, setting := range slices.Sorted(maps.Keys(bySetting)) {
		writes, value := bySetting[setting], final[setting]
		winner := slices.IndexFunc(writes, func(w write) bool { return w.value == value })
		if winner >= 0 {
			v.shown[writes[winner].outcome]++
		} else if value != "" {
			v.violations = append(v.violations, fmt.Sprintf("%s is %q, which nobody wrote", setting, value))
		}
		for i, w := range writes {
			switch {
			case i == winner || w.outcome != acknowledged:
			// A removal follows the value that it removes, however closely.
			case winner >= 0 && w.value != "" && !writes[winner].precedes(w):
				v.superseded++
			default:
				v.lost++
				v.violations = append(v.violations, fmt.Sprintf("%s is %q, so the write of %q that was acknowledged at %s is lost",
					setting, value, w.value, w.ended.Format("15:04:05.000")))
			}
		}
	}
	return v
}

func (v verdict) String() string {
	return fmt.Sprintf("%d acknowledged (%d shown, %d replaced by a later write, %d lost), %d refused (%d shown), %d in doubt (%d shown)",
		v.calls[acknowledged], v.shown[acknowledged], v.superseded, v.lost,
		v.calls[refused], v.shown[refused], v.calls[inDoubt], v.shown[inDoubt])
}

func TestJudge(t *testing.T) {
	at := func(value string, began, ended int64, o outcome) write {
		return write{setting: "ttl", value: value, began: time.Unix(began, 0), ended: time.Unix(ended, 0), outcome: o}
	}
	first, second := at("a", 1, 2, acknowledged), at("b", 3, 4, acknowledged)
	skewed, skewedPeer := second, second
	skewed.isSkewed = true
	skewedPeer.isSkewed, skewedPeer.cluster = true, "west"
	for name, c := range map[string]struct {
		history          []write
		final, violation string
	}{
		"the later write wins":          {[]write{first, second}, "b", ""},
		"either concurrent write wins":  {[]write{first, at("b", 1, 4, acknowledged)}, "a", ""},
		"a write in doubt lands late":   {[]write{at("a", 1, 2, inDoubt), second}, "a", ""},
		"a write in doubt never lands":  {[]write{at("a", 1, 2, inDoubt)}, "", ""},
		"a peer's wrong clock decides":  {[]write{first, skewedPeer}, "a", ""},
		"one's own wrong clock decides": {[]write{first, skewed}, "a", `write of "b"`},
		"a removal holds":               {[]write{first, at("", 3, 4, acknowledged)}, "", ""},
		"a write vanishes":              {[]write{first}, "", `write of "a"`},
		"the earlier write wins":        {[]write{first, second}, "a", `write of "b"`},
		"a removed value is back":       {[]write{first, at("", 2, 3, acknowledged)}, "a", `write of ""`},
		"a value from nowhere":          {nil, "c", "nobody wrote"},
	} {
		got := strings.Join(judge(c.history, map[string]string{"ttl": c.final}).violations, "\n")
		if (got == "") != (c.violation == "") || !strings.Contains(got, c.violation) {
			t.Errorf("%s: violations %q, want %q", name, got, c.violation)
		}
	}
}
