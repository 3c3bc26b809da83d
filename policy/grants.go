package policy

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// A broker takes a topic's grants out of the namespace whenever it deletes its
// copy of the topic, and that write looks just like the revocation of the topic's
// last role. So such a write removes no cell. It leaves a note, which its cluster
// settles once it has seen what becomes of the topic and of its marker:
//
//	the topic stays: the grant is revoked everywhere
//	the topic goes:  each peer looks for its own copy. One that has it drops the
//	                 notes, and the grant stays. One that has none adds its note,
//	                 and with the last of those the grant lapses.

// Stage is how far one cluster has got with a withdrawn grant. It is stored.
type Stage string

// The stages.
const (
	Unsure  Stage = "unsure"  // it may be a revocation
	Deleted Stage = "deleted" // the topic went with it
	Absent  Stage = "absent"  // this cluster has no such topic, and waits to hear from the others
	Unknown Stage = "unknown" // its broker did not say, and is to be asked again
)

// Hides reports whether a cluster at this stage does not show the grant.
func (s Stage) Hides() bool { return s == Unsure || s == Deleted }

// Withdrawal is one cluster's note on one role's grant on a topic.
type Withdrawal struct {
	Cluster string
	Grant   string // its unit
	Topic   string
	Stage   Stage
	Stamp   merge.Stamp
	// Since is when the grant went, in Unix milliseconds. A write that takes out the marker has a later Stamp.
	Since int64
	// Lifeless says that it was made while the namespace's delete was held. The peers have no say in it.
	Lifeless bool
	// Taken says that it is Unsure, and that a later write took out its marker.
	Taken bool
	// Unclear says that it is Unsure, and that only an operator can settle it.
	Unclear bool
}

// IsRenewed reports whether a later write has replaced the first note.
func (w Withdrawal) IsRenewed() bool { return w.Since < w.Stamp.Time }

// Verdict is what a withdrawal turns out to be.
type Verdict uint8

// The verdicts.
const (
	Pending Verdict = iota
	Revoked
	TopicWent
	// DeleteFailed: the broker set out to delete the topic, and it is still there.
	DeleteFailed
	// Unclear is stored, since whatever becomes of the topic later would only mislead.
	Unclear
)

// unclear is the stored stage of an Unsure withdrawal with that verdict.
const unclear = "unclear"

// Topics is what a cluster knows of its own copies of a namespace's topics.
type Topics interface {
	// Has reports whether the cluster has a topic, if it can say.
	Has(topic string) (has, known bool)
	// Judge is asked of the cluster's own Unsure withdrawals, until they are Unclear.
	Judge(Withdrawal) Verdict
	// IsOverdue is asked of its Deleted ones: the peers have had time to answer.
	IsOverdue(Withdrawal) bool
}

var grantsPrefix = document.Unit(authorization, topicGrants) + "/"

// topicOf returns the topic that a unit is a grant on, or "".
func topicOf(unit string) string {
	if !strings.HasPrefix(unit, grantsPrefix) {
		return ""
	}
	if path := document.Path(unit); len(path) == 4 {
		return path[2]
	}
	return ""
}

func withdrawalOf(cell merge.Cell) (Withdrawal, bool) {
	rest, ok := strings.CutPrefix(cell.Unit, withdrawnNote)
	if !ok {
		return Withdrawal{}, false
	}
	cluster, _, _ := strings.Cut(rest, "/")
	grant := rest[len(cluster):]
	stage, date, _ := strings.Cut(cell.Value, " ")
	since, _ := strconv.ParseInt(date, 10, 64) // the first note has none
	w := Withdrawal{
		Cluster: cluster, Grant: grant, Topic: topicOf(grant), Stage: Stage(stage), Stamp: cell.Stamp, Since: cmp.Or(since, cell.Stamp.Time),
		Lifeless: len(cell.Lives) == 0, Taken: stage == taken, Unclear: stage == unclear,
	}
	if w.Taken || w.Unclear {
		w.Stage = Unsure
	}
	return w, true
}

func isUnsure(cell merge.Cell) bool {
	w, _ := withdrawalOf(cell)
	return w.Stage == Unsure
}

// Withdrawals returns the notes on the grants of the lives that the entry shows.
func (e Entry) Withdrawals() (all []Withdrawal) {
	for _, cell := range e.State.Under(withdrawnNote) {
		if w, _ := withdrawalOf(cell); cell.BelongsTo(e.Accepted) || w.Lifeless && e.outlastsDelete() {
			all = append(all, w)
		}
	}
	return all
}

// outlastsDelete reports whether the znode is still that of a deleted life, by a hold or a rejection.
func (e Entry) outlastsDelete() bool {
	return e.Doc != nil && !e.Apart && (len(e.Accepted) == 0 || isKept(e.State, e.Accepted))
}

// unsureGrants returns the edits that would revoke whatever may be revoked.
func (p Place) unsureGrants(e Entry) merge.Units {
	var revoked merge.Units
	for _, w := range e.Withdrawals() {
		if w.Stage == Unsure && p.Shares(w.Grant) {
			if revoked == nil {
				revoked = merge.Units{}
			}
			revoked[w.Grant] = ""
		}
	}
	return revoked
}

func (p Place) hideWithdrawn(view merge.Units, state merge.State, lives merge.Lives) {
	for _, cell := range state.Under(withdrawnNote + p.Cluster + "/") {
		if w, _ := withdrawalOf(cell); w.Stage.Hides() && (!w.Lifeless || isKept(state, lives)) {
			delete(view, w.Grant)
		}
	}
}

// withdraw turns into notes those of a broker's edits that leave a topic with no grant.
func (p Place) withdraw(edits merge.Edits, doc document.Doc, by Author) {
	removed := map[string][]string{}
	for unit, edit := range edits {
		if topic := topicOf(unit); topic != "" && edit.Value == "" {
			removed[topic] = append(removed[topic], unit)
		}
	}
	// One delete writes for one topic.
	if by.Operator || len(removed) == 0 || len(removed) > 1 && !by.Direct {
		return
	}
	for unit := range doc.Units {
		delete(removed, topicOf(unit))
	}
	for _, units := range removed {
		for _, unit := range units {
			delete(edits, unit)
			edits[withdrawnNote+p.Cluster+unit] = note(string(Unsure))
		}
	}
}

// MayGrant spares the parse of a namespace's znode that cannot have a grant on a topic.
func MayGrant(znode []byte, topic string) bool {
	return bytes.Contains(znode, []byte(topic)) || bytes.ContainsRune(znode, '\\')
}

// Release notes that geosync has removed a partitioned topic here, which takes no
// grant along as the broker's delete would. Goes says which topics that covers.
func (p Place) Release(e Entry, goes func(topic string) bool, by Author) Entry {
	edits := merge.Edits{}
	for unit := range p.Key.Settings(e.Doc) {
		own := withdrawnNote + p.Cluster + unit
		if topic := topicOf(unit); topic != "" && goes(topic) && p.Shares(unit) && len(e.State.Of(own)) == 0 {
			edits[own] = note(string(Absent))
		}
	}
	if len(edits) > 0 && len(e.Accepted) > 0 {
		e.State = e.State.Update(e.Accepted, edits, by.Stamp)
	}
	return e
}

// lapsed returns the grants that are shown here, and that peers have let lapse.
func (p Place) lapsed(e Entry) merge.Units {
	grants := merge.Units{}
	for _, cell := range e.State.Under(grantsPrefix) {
		if cell.Value == "" && cell.Kind == merge.Incidental && cell.BelongsTo(e.Accepted) {
			grants[cell.Unit] = ""
		}
	}
	if len(grants) == 0 || !p.Shares(grantsPrefix) {
		return nil
	}
	shown, view := p.Key.Settings(e.Doc), p.view(e.State, e.Accepted)
	isRevocation := func(cell merge.Cell) bool { return cell.Value == "" && cell.Kind == merge.Plain }
	for unit := range grants {
		grants[unit] = shown[unit]
	}
	maps.DeleteFunc(grants, func(unit, value string) bool {
		return value == "" || view[unit] != "" || slices.ContainsFunc(e.State.Of(unit), isRevocation)
	})
	return grants
}

// TopicsInQuestion returns, in order, the topics that SettleGrants will ask about.
func (p Place) TopicsInQuestion(e Entry) []string {
	var topics []string
	for _, w := range e.Withdrawals() {
		topics = append(topics, w.Topic)
	}
	for unit := range p.lapsed(e) {
		topics = append(topics, topicOf(unit))
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// settlement is one cluster's next step on all withdrawn grants of a namespace.
type settlement struct {
	Place
	topics Topics
	keeps  bool     // topics here can use the replicated grants
	voters []string // the peers that may have a copy

	view    merge.Units
	edits   merge.Edits
	dropped map[string]bool // the grants whose notes go
}

// SettleGrants takes each withdrawn grant as far as this cluster can. Decide comes next.
func (p Place) SettleGrants(e Entry, topics Topics, peers []string, by Author) Entry {
	e = p.settleLifeless(e, topics, by)
	s := settlement{Place: p, topics: topics, view: p.view(e.State, e.Accepted), edits: merge.Edits{}, dropped: map[string]bool{}}
	s.keeps = p.isListed(p.Key.shape().Read(e.Doc)) && p.Shares(grantsPrefix)
	waiting := p.Living(e).Without(e.Accepted)
	lists := listsOf(s.view)
	for _, peer := range minus(peers, p.apartClusters(e)) {
		if (p.hasLocalLists() || lists.Names(peer)) && len(madeBy(waiting, peer)) == 0 {
			s.voters = append(s.voters, peer)
		}
	}
	byGrant := map[string][]Withdrawal{}
	for _, w := range e.Withdrawals() {
		if !w.Lifeless {
			byGrant[w.Grant] = append(byGrant[w.Grant], w)
		}
	}
	for grant, notes := range byGrant {
		s.settle(grant, notes)
	}
	for grant, value := range p.lapsed(e) {
		s.reclaim(grant, value)
	}
	if len(s.edits)+len(s.dropped) == 0 {
		return e
	}
	state := e.State.Without(func(cell merge.Cell) bool {
		w, ok := withdrawalOf(cell)
		return ok && s.dropped[w.Grant] && cell.BelongsTo(e.Accepted)
	})
	e.State = p.Key.update(state, e.Accepted, s.edits, by)
	return e
}

func (p Place) settleLifeless(e Entry, topics Topics, by Author) Entry {
	for _, w := range e.Withdrawals() {
		if !w.Lifeless || !p.isOwnUnsure(w) || w.Unclear {
			continue
		}
		switch topics.Judge(w) {
		case Pending:
			continue
		case Unclear:
			e.State = e.State.Update(nil, merge.Edits{withdrawnNote + p.Cluster + w.Grant: note(unclear)}, by.Stamp)
		case Revoked:
			e.State = noteEach(e.State, merge.Edits{w.Grant: {}}, by)
		case TopicWent, DeleteFailed:
			isNote := func(cell merge.Cell) bool { return cell.Unit == withdrawnNote+p.Cluster+w.Grant }
			e.State = e.State.Without(isNote).Update(nil, nil, by.Stamp)
		}
		e.Doc = document.WithBlanks(e.Doc, p.unsureTopics(e), authorization, topicGrants)
	}
	return e
}

func (s *settlement) settle(grant string, notes []Withdrawal) {
	var own Withdrawal
	var voted []string
	othersUnsure := false
	for _, w := range notes {
		if w.Cluster == s.Cluster {
			own = w
		} else if w.Stage != Unknown {
			othersUnsure = othersUnsure || w.Stage == Unsure
			voted = append(voted, w.Cluster)
		}
	}
	stage := own.Stage
	has, known := s.topics.Has(notes[0].Topic)
	switch {
	case own.Unclear:
		return
	case stage == Unsure:
		switch s.topics.Judge(own) {
		case Pending:
			return
		case Unclear:
			s.edits[withdrawnNote+s.Cluster+grant] = note(unclear)
			return
		case Revoked:
			s.edits[grant] = merge.Edit{}
			return
		case TopicWent:
			stage = Deleted
		case DeleteFailed:
			stage = Unknown // and the next look finds the topic
		}
	case othersUnsure:
		return
	case s.view[grant] == "":
		s.dropped[grant] = true
		return
	case stage == Deleted:
		// A topic of that name here is a new one, which inherits nothing unless a peer has the old.
		if s.topics.IsOverdue(own) {
			stage = Absent
		}
	case !known:
		return
	case has && s.keeps:
		s.dropped[grant] = true
		return
	default:
		stage = Absent
	}
	if !othersUnsure && stage != Unknown && len(minus(s.voters, voted)) == 0 {
		s.edits[grant] = merge.Edit{Kind: merge.Incidental}
		s.dropped[grant] = true
	} else if stage != own.Stage {
		s.edits[withdrawnNote+s.Cluster+grant] = note(string(stage))
	}
}

// reclaim keeps a grant that lapsed though this cluster has the topic: because no
// link leads from here, or the topic came after this cluster's note.
func (s *settlement) reclaim(grant, value string) {
	has, known := s.topics.Has(topicOf(grant))
	if !s.keeps || known && !has {
		return
	}
	s.edits[grant] = merge.Edit{Value: value, Kind: merge.Incidental}
	if !known {
		s.edits[withdrawnNote+s.Cluster+grant] = note(string(Unknown))
	}
}
