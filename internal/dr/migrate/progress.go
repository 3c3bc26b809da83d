package migrate

// The stages of a namespace, in order.
const (
	Pending   = "pending"
	Prepared  = "prepared"  // green has all that it needs
	Switching = "switching" // it is marked, and a topic on blue still takes messages
	Draining  = "draining"
	Drained   = "drained"
)

// Progress is how far one namespace is. The counts are blue's.
type Progress struct {
	Namespace     string    `json:"namespace"`
	Stage         string    `json:"stage"`
	Topics        int       `json:"topics"`
	Subscriptions int       `json:"subscriptions"`
	Backlog       int64     `json:"backlog"` // in entries, once it is marked
	Waiting       []Backlog `json:"waiting"`
}

// Backlog is what one subscription has yet to acknowledge on blue. That of
// geo-replication has no subscription.
type Backlog struct {
	Topic        string `json:"topic"`
	Subscription string `json:"subscription"`
	Entries      int64  `json:"entries"`
}

// onlyScalableLeft reports whether a marked namespace has drained all that it ever will by itself.
func (n Namespace) onlyScalableLeft() bool {
	all := len(n.Topics)
	n.Contents = n.persistent()
	return len(n.Topics) < all && n.progress().Stage == Drained
}

// progress needs a live answer if the namespace is marked.
func (n Namespace) progress() Progress {
	p := Progress{Namespace: n.Namespace, Stage: Pending, Topics: len(n.wholeTopics()), Waiting: []Backlog{}}
	subscriptions := map[[2]string]bool{}
	open := false
	scalable := false
	for _, state := range n.Topics {
		topic := n.topic(state)
		wait := func(subscription string, entries int64) {
			if entries > 0 && n.Placement.Migrated {
				p.Backlog += entries
				p.Waiting = append(p.Waiting, Backlog{topic.String(), subscription, entries})
			}
		}
		for _, s := range state.Subscriptions {
			subscriptions[[2]string{topic.Whole().Name, s.Name}] = true
			wait(s.Name, s.Backlog)
		}
		wait("", state.Unreplicated)
		if state.Scalable {
			scalable = true // it stays, with whatever it holds
			continue
		}
		open = open || !state.Terminated && (!state.Shut || state.HasCursors()) // or about to be reopened
	}
	p.Subscriptions = len(subscriptions)
	switch {
	case !n.Placement.Migrated:
	case open:
		p.Stage = Switching
	case p.Backlog > 0 || len(n.stranded()) > 0 || scalable:
		p.Stage = Draining
	default:
		p.Stage = Drained
	}
	return p
}
