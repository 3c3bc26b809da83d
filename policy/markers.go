package policy

import (
	"fmt"
	"slices"

	"geosync/policy/document"
	"geosync/policy/merge"
)

// A topic that goes says nothing of a revocation just before its delete. So while this cluster is
// unsure of a withdrawal, its znode keeps a marker: the topic's entry, with no roles. That admits
// nobody. A delete takes a topic's entry out once, so if the marker is taken out too while the topic
// stays, the first write was no part of a delete.

// unsureTopics returns the topics that have a marker.
func (p Place) unsureTopics(e Entry) (topics []string) {
	for _, w := range e.Withdrawals() {
		if p.isOwnUnsure(w) {
			topics = append(topics, w.Topic)
		}
	}
	return topics
}

func (p Place) isOwnUnsure(w Withdrawal) bool { return w.Cluster == p.Cluster && w.Stage == Unsure }

func (p Place) marked(e Entry, doc []byte) []byte {
	topics := p.unsureTopics(e)
	if len(topics) == 0 {
		return doc
	}
	return document.WithBlanks(doc, topics, authorization, topicGrants)
}

// unmarked keeps the markers out of the template, which every cluster shows.
func (p Place) unmarked(e Entry, doc []byte) []byte {
	if len(p.unsureTopics(e)) == 0 {
		return doc
	}
	return document.WithBlanks(doc, nil, authorization, topicGrants)
}

// TopicsWithEntries returns the topics that have grants or a marker in a namespace's znode.
func TopicsWithEntries(znode []byte) map[string]bool {
	return document.EntryNames(znode, authorization, topicGrants)
}

// taken is the stored stage of an Unsure withdrawal whose marker has been taken out.
const taken = "taken"

// takenMarkers returns the notes for the markers that a broker's write takes out.
func (p Place) takenMarkers(e Entry, base, written []byte, by Author) (ofLives, lifeless merge.Edits) {
	if by.Operator || len(p.unsureTopics(e)) == 0 {
		return nil, nil
	}
	had, has := TopicsWithEntries(base), TopicsWithEntries(written)
	ofLives, lifeless = merge.Edits{}, merge.Edits{}
	for _, w := range e.Withdrawals() {
		if !p.isOwnUnsure(w) || w.Unclear || !had[w.Topic] || has[w.Topic] {
			continue
		}
		edits, stage := ofLives, taken
		if w.Lifeless {
			edits = lifeless
		}
		isRetry := slices.Contains(by.Retrying, w.Topic)
		if isRetry && w.Taken {
			continue // it says nothing of the write that took the marker first
		}
		if isRetry {
			stage = string(Unsure) // this write is judged as if it were the first
		}
		edits[withdrawnNote+p.Cluster+w.Grant] = note(fmt.Sprintf("%s %d", stage, w.Since))
	}
	return ofLives, lifeless
}
