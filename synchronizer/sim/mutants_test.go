package sim

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"geosync/synchronizer/sim/check"
)

// mutant is a bug in the product. It replaces text that occurs once in its file.
type mutant struct {
	promise          check.Promise
	name             string
	file, text, with string
}

var mutants = []mutant{
	{check.LogFirst, "records are applied and never appended", "synchronizer/core/batch.go",
		"t.emit(Append{Messages: b.pieces()})", "t.appended()"},
	{check.LogFirst, "a peer's edit is applied and never logged", "synchronizer/core/draft.go",
		"!d.record.Entry.Equal(d.logged)", "d.logged.Doc == nil && !d.record.Entry.Equal(d.logged)"},

	{check.NeverRetracted, "a term that ends refuses its logged writes", "synchronizer/core/term.go",
		"fail(w.Ticket, store.InDoubt)", "fail(w.Ticket, store.Refused)"},
	{check.NeverRetracted, "recovery skips a record", "synchronizer/core/term.go",
		"t.snapshot.After(after)", "t.snapshot.After(after + 1)"},
	{check.NeverRetracted, "a second attempt is not recognized", "synchronizer/core/writes.go",
		"if slices.Contains(d.record.Requests, w.ID) {", "if false {"},

	{check.NeverRetracted, "the checkpoint passes a batch that met a conflict", "synchronizer/core/batch.go",
		"if len(t.unapplied) == 0 {\n\t\tb.checkpoint.Applied", "if len(t.unapplied) == 0 || len(b.unapplied) == 0 && t.phase == serving {\n\t\tb.checkpoint.Applied"},
	{check.NoLostEdit, "a key is read while its last record is being applied", "synchronizer/core/footprint.go",
		"f.ahead == nil || !isRelated(f.ahead)", "true"},

	{check.OneWriter, "a term serves without proving its lease", "synchronizer/core/term.go",
		"t.apply(&batch{})", "if len(t.unapplied) == 0 { t.endBatch() }"},

	{check.Convergence, "a fold keeps the first record of a key", "cluster/follower.go",
		"last == nil || r.Seq > last.seq", "last == nil"},
	{check.Convergence, "a cursor moves before its changes are logged", "synchronizer/core/agenda.go",
		"s.cursor, s.pending = d.Cursor, 1", "s.cursor, s.pending, t.checkpoint.Cursors[d.Source] = d.Cursor, 1, d.Cursor"},
	{check.Convergence, "holds are never decided again", "synchronizer/core/agenda.go",
		"len(a.round) == 0 && t.now.Sub(a.roundAt) >= holdRoundInterval", "false"},

	{check.NoLostEdit, "an update drops the edits of other settings", "policy/merge/write.go",
		"case !edited || cell", "case !edited && (cell.Unit == lifeUnit || cell.Stamp.Actor == at.Actor) || cell"},
	{check.NoLostEdit, "a stamp trusts the clock", "policy/merge/write.go",
		"max(at.Time, s.Latest()+1)", "at.Time"},
	{check.NoLostEdit, "an edit that lost is not reported", "policy/merge/view.go",
		" || view[cell.Unit] != cell.Value", " || len(view) < 0"},
	{check.NoLostEdit, "the newest partition count wins", "policy/field.go",
		"return count", "return count * 0"},
	{check.NoLostEdit, "a field that an old broker dropped counts as removed", "policy/meaning.go",
		"r.line.Compare(f.since) >= 0", "true"},
	{check.NoLostEdit, "a field that the table lacks is known to every broker", "policy/meaning.go",
		"r.all || f != nil && r.line", "r.all || f == nil || r.line"},
	{check.NoLostEdit, "a bucket and its secret merge apart", "policy/edits.go",
		"if !joins {", "if joins || !joins {"},
	{check.NoLostEdit, "a change of a grant outlives its revocation", "policy/merge/view.go",
		"case cell.isOrphaned(unit):", "case false:"},
	{check.NoLostEdit, "a direct write is overwritten", "synchronizer/core/draft.go",
		"d.znode == nil || same(d.znode, base)", "d.znode == nil || base != nil"},

	{check.NoLostEdit, "a change that landed without its checkpoint passes for a direct write's", "synchronizer/core/basis.go",
		"d.node.Stat.Record == d.record.Seq", "false"},

	{check.DeletesStayDeleted, "a join keeps what a delete has seen", "policy/merge/state.go",
		"!other.Covers(ours[0].Stamp)", "!other.Covers(ours[0].Stamp) || len(other.Cells) == 0"},
	{check.DeletesStayDeleted, "a missing znode counts as a delete", "synchronizer/core/tasks.go",
		" || !t.TrustDeletes", ""},

	{check.NoSurpriseLoss, "a delete is not held", "policy/hold.go",
		"case stake.AtStake || d.facts.HasChildren:", "case d.facts.HasChildren:"},
	{check.NoSurpriseLoss, "leaving both cluster lists is not held", "policy/hold.go",
		"!d.isListed(next) || disallows", "disallows"},
	{check.NoSurpriseLoss, "fewer partitions are not held", "policy/hold.go",
		"d.lowersPartitions(d.shown, next)", "false"},
	{check.NoSurpriseLoss, "a first join is not held", "policy/join.go",
		"d.Key.Kind == Namespace && d.stake().AtStake", "false"},
	{check.NoSurpriseLoss, "a TTL that expires a backlog is not held", "policy/loss.go",
		"after.TTL < before.TTL && age > after.TTL", "false"},
	{check.NoSurpriseLoss, "a missing resource group is not held", "policy/reference.go",
		"slices.Contains(d.facts.Missing, r)", "false"},
	{check.Convergence, "every lower TTL is held", "policy/limits.go",
		"return d.Key.spells(d.facts.Loss.Fields...)", "return tightened"},
	{check.NoSurpriseLoss, "an approval covers changes that came after the review", "synchronizer/core/orders.go",
		"o.Seen != SeenID(e.State)", "o.Action != Approve && o.Seen != SeenID(e.State)"},

	{check.ReadYourWrites, "a token keeps each cluster's earliest stamp", "synchronizer/causal/token.go",
		"later.Time > stamp.Time", "later.Time < stamp.Time"},
	{check.ReadYourWrites, "a write has arrived once it is logged", "synchronizer/core/arrival.go",
		" || r.Seq > c.term.checkpoint.Applied", ""},
	{check.ReadYourWrites, "a wait keeps quiet about a hold", "synchronizer/core/arrival.go",
		"return true, r.Entry.Hold", `return true, ""`},
	{check.ReadYourWrites, "a touch counts as adopted once a batch has taken it", "synchronizer/core/arrival.go",
		"slices.ContainsFunc(b.tasks, open)", "slices.ContainsFunc(b.tasks[:0], open)"},
	{check.ReadYourWrites, "a link is as of a head that it did not adopt", "cluster/follower.go",
		"if !f.polled || f.reached {", "if f.asked = asked; !f.polled || f.reached {"},
	{check.ReadYourWrites, "a head from before a compaction counts", "cluster/follower.go",
		"isGap := r.Seq > before.Seq+1", "isGap := false"},
	{check.ReadYourWrites, "a change that another link brought counts before it is applied", "synchronizer/core/agenda.go",
		"own.Seq > t.checkpoint.Applied", "false"},
	{check.ReadYourWrites, "a sync leaves out relays", "cluster/routes.go",
		"slices.Reverse(rounds)", "rounds = rounds[:min(len(rounds), 1)]"},
	{check.ReadYourWrites, "a sync starts at the near end", "cluster/routes.go",
		"slices.Reverse(rounds)", ""},

	{check.Access, "a broker's housekeeping counts as a revocation", "policy/write.go",
		"p.withdraw(edits, doc, by)", ""},
	{check.Access, "a revocation counts as housekeeping", "synchronizer/core/copies.go",
		"case l.existed && l.went,", "case l.existed,"},
	{check.Access, "a delete undoes the revocation before it", "policy/write.go",
		"maps.Copy(edits, markers)", ""},
	{check.Access, "a grant outlives every copy of its topic", "policy/grants.go",
		"len(minus(s.voters, voted)) == 0", "false"},
	{check.Access, "a tenant's admins are united", "policy/join.go",
		"d.stake().HasTopics", "false"},
	{check.Access, "keys under a held join cross it", "policy/family.go",
		"!f.Closed || ", "true || "},
	{check.Access, "a separated key takes a peer's change", "policy/hold.go",
		"if e.Apart || e.Hold", "if e.Hold"},
	{check.NoLostEdit, "a write is made for lives that are not shown", "policy/write.go",
		"p.Key.update(e.State, e.Accepted, edits, by)", "p.Key.update(e.State, e.State.Living(), edits, by)"},
	{check.WriteConcern, "one peer too few confirms a write", "synchronizer/concern/ledger.go",
		"len(q.Peers)-len(lacking) < q.Need", "len(q.Peers)-len(lacking) < q.Need-1"},
	{check.WriteConcern, "half of the clusters pass for a majority", "cluster/concern.go",
		"(peers + 1) / 2", "peers / 2"},
	{check.WriteConcern, "a peer's debt is never paid", "synchronizer/concern/ledger.go",
		"l.pay(from, path)", ""},
}

// source returns the path and the text of the mutant's file.
func (m mutant) source(t *testing.T) (path, text string) {
	t.Helper()
	path, err := filepath.Abs(filepath.Join("..", "..", m.file))
	if err != nil {
		t.Fatal(err)
	}
	data, err := os.ReadFile(path)
	if n := strings.Count(string(data), m.text); err != nil || n != 1 {
		t.Fatalf("%s has %q %d times, not once (%v): bring the mutant up to date", m.file, m.text, n, err)
	}
	return path, string(data)
}

func TestMutantsFitTheCode(t *testing.T) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) { m.source(t) })
	}
}
