package holds

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/internal/display"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/hold"
	"geosync/policy/keyname"
	"geosync/policy/merge"
	"geosync/synchronizer/core"
)

// Describe explains a held entry.
func Describe(p policy.Place, e policy.Entry, stakes Stakes) Hold {
	view := p.View(e)
	h := Hold{
		Key: keyname.Of(p.Key.Path), Path: p.Key.Path, Reason: e.Hold, Approvable: hold.Approvable(e.Hold), Separable: p.Separable(e),
		Usage: stakes.Usage, Loss: stakes.Loss, Seen: core.SeenID(e.State), Fields: []document.Difference{},
	}
	h.Unclear = isUnclear(e)
	shown, wanted := p.Key.Settings(e.Doc), p.Key.Settings(view)
	if view != nil && e.Hold != hold.Vanished {
		h.Fields = document.Differences(shown, wanted)
	}
	if stamp := origin(e, shown.Diff(wanted), p.Cluster); stamp.Actor != "" {
		h.From = stamp.Cluster()
		h.Time = time.UnixMilli(stamp.Time).UTC()
	}
	for _, missing := range stakes.Missing {
		h.Fix = append(h.Fix, missing.Fix)
	}
	h.Effect = effect(p, e, view, stakes)
	h.Rejection = rejection(p, e, view)
	return h
}

func rejection(p policy.Place, e policy.Entry, view []byte) string {
	switch {
	case e.Hold == hold.Vanished:
		return "would be put back on " + p.Cluster
	case hold.Clearing(e.Hold) || e.Hold == hold.Upload || e.Hold == hold.Schema || e.Doc == nil && !e.Frozen || e.Hold == hold.Parent && p.Family.Closed:
		return "cannot be rejected on " + p.Cluster
	case e.Doc == nil:
		return "would be deleted on the peers too"
	case e.Hold == hold.Revocation:
		return "would keep the grant on every cluster"
	case view == nil || p.Joins(e):
		return "would be made anew on the peers, as " + p.Cluster + " has it"
	default:
		return "would be set back on the peers to what " + p.Cluster + " has"
	}
}

// origin returns the latest write from a peer of what is held back, if one is the cause.
func origin(e policy.Entry, held merge.Units, cluster string) (latest merge.Stamp) {
	var stamps []merge.Stamp
	switch {
	case e.Frozen || e.Hold == hold.Vanished:
		return latest
	case e.Hold == hold.Revocation:
		for _, w := range e.Withdrawals() {
			if w.Stage == policy.Unsure {
				latest = w.Stamp
			}
		}
		return latest
	case len(e.State.Living()) > 0:
		for _, cell := range e.State.Cells {
			if _, differs := held[cell.Unit]; differs {
				stamps = append(stamps, cell.Stamp)
			}
		}
	}
	for _, candidates := range [][]merge.Stamp{stamps, e.State.Seen} {
		for _, stamp := range candidates {
			if stamp.Cluster() != cluster && stamp.Time > latest.Time {
				latest = stamp
			}
		}
		if latest.Actor != "" {
			break
		}
	}
	return latest
}

// effects has those that depend on the reason alone.
var effects = map[string]string{
	hold.Parent:    "waits for its parent to exist on %s",
	hold.Invalid:   "has cluster lists that would stop service on %s; set them again, or reject the change",
	hold.Store:     "cannot be changed in the store of %s; see `geosync status`",
	hold.Undecided: "is about to be decided on %s",
	hold.Cleanup:   "is approved, and its topics are being deleted on %s",
	hold.Sweep:     "is deleted, and what the broker keeps of it, such as empty topics, is being removed on %s",
	hold.Schema:    "would upload a version that %s refuses as incompatible, so that its consumers may get messages that they cannot read",
	hold.Upload:    "is approved, and is being uploaded on %s",
	hold.Vanished:  "would be deleted on the peers too, as it was on %s while no sidecar watched",
}

// copyEffects has those of a delete of something that is mirrored.
var copyEffects = map[policy.Kind]string{
	policy.PlainTopic:   "would delete the topic, which is in use on %s",
	policy.OwnPolicies:  "would remove the policies of a topic that is in use on %s",
	policy.Schemas:      "would delete the schemas of a topic that is in use on %s",
	policy.Subscription: "would delete the subscription, which has a backlog or a consumer on %s",
}

func usedText(usage *admin.Usage) string {
	if usage == nil {
		return ""
	}
	return " (" + sizeText(usage.Bytes) + ")"
}

func effect(p policy.Place, e policy.Entry, view []byte, stakes Stakes) string {
	key := p.Key
	text, isFixed := effects[e.Hold]
	switch {
	case e.Hold == hold.Parent && p.Family.Closed:
		return "waits for the first join of its tenant or namespace on " + p.Cluster
	case e.Hold == hold.Missing:
		return fmt.Sprintf("waits until %s has %s", p.Cluster, missingText(stakes.Missing))
	case e.Hold == hold.Revocation && isUnclear(e):
		return fmt.Sprintf("would revoke %s on %s and its peers; it waits for you, since a fault has hidden "+
			"whether that was meant, or a broker only set out to delete its copy of the topic", grantsText(e), p.Cluster)
	case e.Hold == hold.Revocation:
		return fmt.Sprintf("would revoke %s on %s and its peers; it ends by itself in a few seconds, unless nobody can tell "+
			"whether that was meant, or a broker only deleted its copy of the topic", grantsText(e), p.Cluster)
	case p.IsRemoved(e):
		return fmt.Sprintf("would be deleted on the peers too, as a broker did on %s; it ends by itself once it is known whether a copy of the topic needs them", p.Cluster)
	case key.Kind.IsMirrored() && hold.Clearing(e.Hold):
		return "is deleted, and its copy is being removed on " + p.Cluster
	case key.Kind.IsMirrored() && e.Hold == hold.Delete:
		return fmt.Sprintf(copyEffects[key.Kind], p.Cluster) + usedText(stakes.Usage)
	case isFixed:
		return fmt.Sprintf(text, p.Cluster)
	}
	var parts []string
	topics := topicsText(stakes.Usage)
	switch danger := p.Danger(e.Doc, view); {
	case e.Hold == hold.Shadow:
		parts = append(parts, "hide the messages of "+topics+" with the same name")
	case danger != "" && view != nil && p.Key.Kind == policy.PartitionedTopic:
		parts = append(parts, "hide partitions of "+topics)
	case danger != "":
		parts = append(parts, "delete "+topics)
	case view == nil && p.Key.IsReferredTo() && e.Hold == hold.Delete:
		parts = append(parts, "delete it, though it is in use")
	case view == nil:
		parts = append(parts, "delete it")
	case e.Doc == nil:
		parts = append(parts, "create it")
	case p.Joins(e):
		parts = append(parts, "merge it with one of the same name")
		if p.Key.ChangesAccess(p.Key.Settings(e.Doc), p.Key.Settings(view)) {
			parts = append(parts, "change who may use its topics")
		}
	case e.Hold != hold.Retention:
		parts = append(parts, "change it")
	case lossText(stakes.Loss) == "":
		parts = append(parts, "keep the messages of "+topics+" for less long")
	}
	if loss := lossText(stakes.Loss); loss != "" {
		parts = append(parts, "destroy "+loss+" within the hour")
	}
	if to := Starts(p, e.Doc, view); len(to) > 0 {
		parts = append(parts, "start geo-replication to "+strings.Join(to, ", "))
	}
	text = "would " + strings.Join(parts, " and ") + " on " + p.Cluster
	if e.Hold == hold.Clock {
		text += "; it waits since it is dated far ahead of this clock"
	}
	if e.Hold == hold.JoinElsewhere {
		text += "; it does so by itself once the join is answered on " + strings.Join(stakes.Awaited, " and ")
	}
	return text
}

// Starts returns the clusters to which a change of a namespace starts copying
// this cluster's messages.
func Starts(p policy.Place, before, after []byte) []string {
	old := policy.ReadPolicies(before).Targets(p.Cluster)
	return slices.DeleteFunc(policy.ReadPolicies(after).Targets(p.Cluster), func(name string) bool { return slices.Contains(old, name) })
}

func isUnclear(e policy.Entry) bool {
	return slices.ContainsFunc(e.Withdrawals(), func(w policy.Withdrawal) bool { return w.Unclear })
}

func grantsText(e policy.Entry) string {
	var parts []string
	for _, w := range e.Withdrawals() {
		if path := document.Path(w.Grant); w.Stage == policy.Unsure {
			parts = append(parts, path[len(path)-1]+"'s grant on "+w.Topic)
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), ", ")
}

func missingText(missing []Missing) string {
	var parts []string
	for _, m := range missing {
		parts = append(parts, m.What)
	}
	if len(parts) == 0 {
		return "what it refers to"
	}
	return strings.Join(parts, " and ")
}

func lossText(loss *policy.Loss) string {
	if loss == nil {
		return ""
	}
	var parts []string
	for _, part := range []struct {
		count int64
		text  string
	}{
		{loss.Backlog, display.Count(int(loss.Backlog), "unread message")},
		{loss.RetainedBytes, sizeText(loss.RetainedBytes) + " of retained messages"},
		{int64(loss.Subscriptions), display.Count(loss.Subscriptions, "subscription")},
		{int64(loss.Topics), display.Count(loss.Topics, "topic")},
	} {
		if part.count > 0 {
			parts = append(parts, part.text)
		}
	}
	if loss.Partial {
		parts = append(parts, "an unknown amount that the broker cannot count")
	}
	return strings.Join(parts, ", ")
}

func topicsText(usage *admin.Usage) string {
	switch {
	case usage == nil:
		return "an unknown number of topics"
	case usage.Partial:
		return fmt.Sprintf("%s (at least %s)", display.Count(usage.Topics, "topic"), sizeText(usage.Bytes))
	default:
		return fmt.Sprintf("%s (%s)", display.Count(usage.Topics, "topic"), sizeText(usage.Bytes))
	}
}

func sizeText(bytes int64) string {
	size := float64(bytes)
	unit := 0
	units := []string{"B", "kB", "MB", "GB", "TB", "PB"}
	for ; size >= 999.5 && unit < len(units)-1; unit++ {
		size /= 1000
	}
	return fmt.Sprintf("%.3g %s", size, units[unit])
}
