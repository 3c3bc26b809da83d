// Package drill rehearses a disaster on a canary tenant, through the sidecars,
// and reports what it measured. Its JSON names are a contract with scripts.
package drill

import (
	"fmt"
	"time"

	"geosync/internal/display"
)

// Format and Version open every report.
const (
	Format  = "geosync-drill"
	Version = 1
)

// Outcome is how a step or an objective ended.
type Outcome string

// The outcomes.
const (
	Passed  Outcome = "passed"
	Failed  Outcome = "failed"
	Skipped Outcome = "skipped" // an earlier step failed
)

// Report is the record of one drill. What was not measured is null.
type Report struct {
	Format   string    `json:"format"`
	Version  int       `json:"version"`
	Passed   bool      `json:"passed"`
	DryRun   bool      `json:"dryRun,omitempty"`
	Failures []string  `json:"failures"`
	Warnings []string  `json:"warnings"`
	From     string    `json:"from"`
	To       string    `json:"to"`
	Route    []string  `json:"route"`  // that changes take
	TwoWay   bool      `json:"twoWay"` // they also have a way back
	Canary   string    `json:"canary"`
	Started  time.Time `json:"started"`
	Seconds  float64   `json:"seconds"`
	// Geosync is the command's version, and Config the fingerprint of its file.
	Geosync string `json:"geosync"`
	Config  string `json:"config"`

	RecoveryTimeSeconds *float64       `json:"recoveryTimeSeconds"`
	RecoveryPoint       *RecoveryPoint `json:"recoveryPoint"`
	ConvergenceSeconds  *float64       `json:"convergenceSeconds"`
	RTO                 *Objective     `json:"rto"`
	RPO                 *Objective     `json:"rpo"`

	Steps []Step `json:"steps"`
}

// Objective is a limit that the operator gave.
type Objective struct {
	Seconds float64 `json:"seconds"`
	Met     bool    `json:"met"`
}

// Step is one bar of the timeline.
type Step struct {
	Name         string   `json:"name"`
	Title        string   `json:"title"`
	Outcome      Outcome  `json:"outcome"`
	StartSeconds float64  `json:"startSeconds"` // since the drill started
	Seconds      float64  `json:"seconds"`
	Evidence     []string `json:"evidence"`
	Error        string   `json:"error,omitempty"`
}

// Judge gives the verdict. An objective that was not measured is not met.
func (r *Report) Judge() {
	r.Failures = []string{}
	for _, step := range r.Steps {
		if step.Outcome == Failed {
			r.Failures = append(r.Failures, step.Name+": "+step.Error)
		}
	}
	judge := func(o *Objective, measured *float64, what, flag string) {
		if o == nil {
			return
		}
		o.Met = measured != nil && *measured <= o.Seconds
		if measured != nil && !o.Met {
			r.Failures = append(r.Failures, fmt.Sprintf("the %s of %s misses %s %s", what, Duration(*measured), flag, Duration(o.Seconds)))
		}
	}
	judge(r.RTO, r.RecoveryTimeSeconds, "recovery time", "--rto")
	judge(r.RPO, r.pointSeconds(), "recovery point", "--rpo")
	r.Passed = len(r.Failures) == 0 && r.RecoveryTimeSeconds != nil && r.RecoveryPoint != nil && r.ConvergenceSeconds != nil
}

func (r *Report) pointSeconds() *float64 {
	if r.RecoveryPoint == nil {
		return nil
	}
	return &r.RecoveryPoint.Seconds
}

// Measure is one figure as people read it.
type Measure struct {
	Name, Value, Detail string
	Objective           *Objective
}

// Verdict says how the figure stands against its objective.
func (m Measure) Verdict() string {
	switch {
	case m.Objective == nil:
		return ""
	case m.Objective.Met:
		return "objective " + Duration(m.Objective.Seconds) + ": met"
	default:
		return "objective " + Duration(m.Objective.Seconds) + ": not met"
	}
}

// Measures returns the three figures.
func (r *Report) Measures() []Measure {
	show := func(seconds *float64) string {
		if seconds == nil {
			return "not measured"
		}
		return Duration(*seconds)
	}
	point := Measure{Name: "Recovery point", Value: show(r.pointSeconds()), Objective: r.RPO}
	if p := r.RecoveryPoint; p != nil {
		point.Detail = display.Count(p.Changes, "change") + " had not arrived"
	}
	return []Measure{
		{Name: "Recovery time", Value: show(r.RecoveryTimeSeconds), Objective: r.RTO},
		point,
		{Name: "Time to converge", Value: show(r.ConvergenceSeconds)},
	}
}

// Duration spells seconds as the flags do.
func Duration(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond).String()
}

// seconds rounds up to a millisecond, so that no figure flatters.
func seconds(d time.Duration) float64 {
	return float64((d + time.Millisecond - 1).Milliseconds()) / 1000
}
