// Package doctor judges a live set-up, and gives each finding its fix. The JSON
// names are a contract with scripts.
package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
	"geosync/internal/status/report"
	"geosync/wal"
)

// maxSkew is how far apart clocks may be. Within it, the later of two
// concurrent edits may lose.
const maxSkew = time.Second

// Finding is one fault of one cluster.
type Finding struct {
	Cluster string `json:"cluster"`
	status.Finding
}

// Report is the whole verdict.
type Report struct {
	Healthy  bool      `json:"healthy"` // there are no findings
	Findings []Finding `json:"findings"`
	// Notes need no action: the releases in use, and what could not be checked.
	Notes   []string `json:"notes"`
	RollOut []Stage  `json:"rollOut"`
}

// Visit is all that was learned of one cluster.
type Visit struct {
	report.Cluster
	Clocks     []Clock     // of the sidecars, in their order
	Inspection *Inspection // nil if no sidecar gave one
	Error      string      // why not, if one was asked
	Unproven   bool        // it was for want of a credential
}

// Clock bounds how far a sidecar's clock is ahead of the caller's.
type Clock struct{ AtLeast, AtMost time.Duration }

// Judge does no I/O.
func Judge(cfg *configs.Config, visits []Visit) Report {
	r := Report{Findings: []Finding{}, Notes: []string{}}
	for _, v := range visits {
		r.RollOut = append(r.RollOut, stageOf(cfg, v, hostOf(cfg, visits, v.Name)))
		r.sidecars(cfg, v)
		r.watches(v)
		r.links(cfg, v)
		if v.Inspection != nil {
			r.inspection(cfg, v)
		} else if v.Error != "" {
			fix := "run the same release of geosync everywhere, or give a longer --timeout"
			if v.Unproven {
				fix = "give this command a reader's token"
			}
			r.find(v.Name, "sidecar", fix, "its sidecar cannot inspect it: %s", v.Error)
		}
	}
	r.clocks(visits)
	r.Healthy = len(r.Findings) == 0
	return r
}

func (r *Report) find(cluster, check, fix, format string, args ...any) {
	r.Findings = append(r.Findings, Finding{cluster, status.Finding{Check: check, Problem: fmt.Sprintf(format, args...), Fix: fix}})
}

func (r *Report) note(cluster, format string, args ...any) {
	r.Notes = append(r.Notes, cluster+": "+fmt.Sprintf(format, args...))
}

func reachFix(cluster string, replica int, reason string) string {
	if strings.Contains(reason, "x509: ") || strings.Contains(reason, "security.api.tls") {
		return fmt.Sprintf("in security.api.tls of %s, mend this host's caFile, or that sidecar's certFile", cluster)
	}
	return fmt.Sprintf("see its log or its pod, start it with `geosync run --cluster %s --replica %d`, or open the way to its api", cluster, replica)
}

func (r *Report) sidecars(cfg *configs.Config, v Visit) {
	var reasons []string
	bypass := false
	for replica, answer := range v.Sidecars {
		name := fmt.Sprintf("sidecar %d (%s)", replica, answer.API)
		s := answer.Status
		if s == nil {
			r.find(v.Name, "unreachable", reachFix(v.Name, replica, answer.Error), "%s does not answer: %s", name, answer.Error)
			continue
		}
		bypass = bypass || s.Bypass
		if s.Reason != "" && !slices.Contains(reasons, s.Reason) {
			reasons = append(reasons, s.Reason)
		}
		if s.Replica != replica {
			r.find(v.Name, "configuration", fmt.Sprintf("start it with --replica %d", replica), "%s runs as replica %d", name, s.Replica)
		}
		if s.ConfigError != "" {
			r.find(v.Name, "configuration", "correct its file, with the help of `geosync check`",
				"%s refused its last reload: %s", name, s.ConfigError)
		}
		if s.Config != cfg.Fingerprint() {
			r.find(v.Name, "configuration", "give every sidecar the same clusters, links and policies",
				"%s runs on configuration %s, and this file is %s", name, s.Config, cfg.Fingerprint())
		}
		for _, warning := range s.Warnings {
			if strings.HasPrefix(warning, status.CannotProbe) {
				r.find(v.Name, "access", "correct that credential, or run `geosync grant ROLE`",
					"%s has no vote in an automatic failover, since %s", name, warning)
			}
		}
	}
	leader := v.LeaderStatus()
	reason := strings.Join(reasons, "; ")
	switch {
	case v.Up() == 0:
	case bypass:
		r.find(v.Name, "bypass", "geosync bypass off --cluster "+v.Name,
			"its writes bypass the log, so nothing replicates to it or from it")
	case leader == nil:
		r.find(v.Name, "leader", leaderFix(v.Name, reason), "it has no leader: %s",
			cmp.Or(reason, "the sidecar that leads does not answer"))
	default:
		if leader.Split.Error != "" {
			r.find(v.Name, "split", "let its sidecars reach the store of "+leader.Split.From+", and run `"+leader.Split.Command(v.Name)+"`",
				"it cannot keep its local keys in step with that store: %s", leader.Split.Error)
		}
		if leader.Split.Filling {
			r.find(v.Name, "split", "wait, and move no broker yet", "%s", reason)
		} else if reason != "" {
			r.find(v.Name, "leader", leaderFix(v.Name, reason), "a sidecar refuses writes: %s", reason)
		}
		for _, problem := range leader.Problems {
			r.find(v.Name, "key", "remove that cause; the leader tries the key again", "%s: %s", problem.Key, problem.Reason)
		}
	}
}

const ownAccessFix = "correct that setting or its files on the sidecars' hosts, and put their role in the brokers' superUserRoles"

// AccessFix says how to let one cluster read the log of another.
func AccessFix(reader, source string) string {
	return fmt.Sprintf("run `geosync grant ROLE --cluster %s` for the role that %s shows there, or correct that credential on its sidecars", source, reader)
}

func leaderFix(cluster, reason string) string {
	says := func(signs ...string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(reason, sign) })
	}
	switch {
	case says("log is lost", "terminated", "not written by geosync", "is damaged"):
		return "geosync log rebuild --cluster " + cluster
	case says(admin.ErrSharedStore.Error()):
		return "stop its sidecars, give it a new, empty store in the file, and run `geosync split`"
	case says(admin.ErrWrongName.Error()):
		return "correct its name or its admin in the file, and restart its sidecars"
	case auth.IsDenial(reason):
		return ownAccessFix
	case says("security.store"):
		return "correct the setting that is named, or its files, on the sidecars' hosts"
	case says("election in the store"): // which the bypass needs too
		return "let its sidecars reach its store, or correct that or its address in the file"
	}
	return "let its sidecars reach its store and its brokers; until then `geosync bypass on --cluster " +
		cluster + "` lets writes past the log"
}

func (r *Report) links(cfg *configs.Config, v Visit) {
	leader := v.LeaderStatus()
	if leader == nil {
		return
	}
	for _, link := range leader.Links {
		name := link.From + ":" + link.To
		switch source, _ := cfg.Cluster(link.From); {
		case link.IsFilling():
			r.find(v.Name, "link", "wait; `geosync status` shows the lag", "link %s is still catching up", name)
		case link.Flowing(), link.State == status.Observing:
		case link.State == status.Paused && link.Error != "":
			r.find(v.Name, "link", "delete that flag once policies may change again", "link %s is paused: %s", name, link.Error)
		case link.State == status.Paused:
			r.find(v.Name, "link", "geosync resume "+name, "link %s is paused", name)
		case link.State == status.Stopped && link.Error == cluster.ErrHoled.Error():
			r.find(v.Name, "link", fmt.Sprintf("let the leader of %s mend its log; only if that is lost, `geosync log rebuild --cluster %[1]s`", link.From),
				"link %s has stopped: %s", name, link.Error)
		case link.State == status.Stopped:
			r.find(v.Name, "link", fmt.Sprintf("upgrade this sidecar if the record is newer than it; otherwise `geosync log rebuild --cluster %s`", link.From),
				"link %s has stopped: %s", name, link.Error)
		case auth.IsDenial(link.Error):
			r.find(v.Name, "access", AccessFix(v.Name, link.From), "it may not read its peer %s: %s", link.From, link.Error)
		case strings.Contains(link.Error, wal.ErrNoLog.Error()):
			r.find(v.Name, "link", fmt.Sprintf("start the sidecars of %s or, if its log is lost, `geosync log rebuild --cluster %[1]s`", link.From),
				"its peer %s has no log", link.From)
		default:
			r.find(v.Name, "link", fmt.Sprintf("let the sidecars of %s reach %s and, unless that is a proxy, the addresses that its brokers advertise",
				v.Name, cmp.Or(source.Outside().Pulsar, link.From)),
				"it cannot read its peer %s: %s", link.From, cmp.Or(link.Error, "no contact yet"))
		}
	}
}

// clocks reports the two clocks that are provably furthest apart, so a slow
// answer never looks like skew.
func (r *Report) clocks(visits []Visit) {
	type sidecar struct {
		cluster, api string
		Clock
	}
	var all []sidecar
	for _, v := range visits {
		for i, answer := range v.Sidecars {
			if answer.Status != nil && !answer.Status.Time.IsZero() {
				all = append(all, sidecar{v.Name, answer.API, v.Clocks[i]})
			}
		}
	}
	if len(all) == 0 {
		return
	}
	fast := slices.MaxFunc(all, func(a, b sidecar) int { return cmp.Compare(a.AtLeast, b.AtLeast) })
	slow := slices.MinFunc(all, func(a, b sidecar) int { return cmp.Compare(a.AtMost, b.AtMost) })
	if skew := fast.AtLeast - slow.AtMost; skew > maxSkew {
		r.find(fast.cluster, "clock", "synchronize both hosts with NTP",
			"the clock of %s is at least %s ahead of that of %s (%s), so its edits win over later ones",
			fast.api, skew.Truncate(100*time.Millisecond), slow.api, slow.cluster)
	}
}
