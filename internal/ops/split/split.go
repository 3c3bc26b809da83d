// Package split takes a cluster off a store that it shares with another, or back onto it, while its brokers move
// one at a time. Links carry what replicates, and a carrier all else. The JSON names are a contract with scripts.
package split

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"geosync/cluster"
	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/ops/doctor"
	"geosync/internal/pulsar/auth"
	"geosync/internal/status/report"
	"geosync/internal/store"
	"geosync/internal/wait"
	"geosync/synchronizer/breakglass"
)

const (
	answerTime = 10 * time.Second
	// readyPatience is how long a run waits for a sidecar that has just started, or for changes that are under way.
	readyPatience = 20 * time.Second
)

// The steps, each named for what is to be done next.
const (
	Begin = "begin"
	Start = "start"
	Fill  = "fill"
	Move  = "move"
	End   = "end"
	Done  = "done"
)

// Progress is how far a split has got.
type Progress struct {
	Cluster string `json:"cluster"`
	From    string `json:"from"`
	Step    string `json:"step"`
	Next    string `json:"next"`
	// Copied counts the local keys that this run wrote.
	Copied int `json:"copied"`
	// Moved and Unmoved name the active brokers, once a sidecar can ask them.
	Moved   []string `json:"moved"`
	Unmoved []string `json:"unmoved"`
}

// Request is one run. It goes as far as it can, and another takes it up from there.
type Request struct {
	Config      *configs.Config
	Own, Shared configs.Cluster
	Undo        bool
	DryRun      bool
	Client      *api.Client
}

// CheckFile says why the file would let the two stores part.
func (r Request) CheckFile() error {
	for _, ends := range [][2]configs.Cluster{{r.Own, r.Shared}, {r.Shared, r.Own}} {
		isWhole := func(link cluster.Link) bool { return link.From == ends[1].Name && link.Filter.IsOpen() }
		if !slices.ContainsFunc(r.Config.Links.Into(ends[0].Name), isWhole) {
			return fmt.Errorf("a split needs the link `%s <-> %s`, with no filter", r.Shared.Name, r.Own.Name)
		}
		if ends[0].Observe {
			return fmt.Errorf("%s only observes, so it would miss the other's changes; remove its `observe`", ends[0].Name)
		}
	}
	if r.Own.Store.String() == r.Shared.Store.String() {
		return r.sameStore()
	}
	return nil
}

func (r Request) sameStore() error {
	return fmt.Errorf("the file gives %s the store of %s; set its `store` to a new, empty one: a ZooKeeper, a chroot, or a namespace of Oxia", r.Own.Name, r.Shared.Name)
}

// run is a Request with its stores.
type run struct {
	Request
	carrier
	Progress
	// isCut says that the shared store has lost its mark, so that it may show any older state.
	isCut bool
}

// Run takes the next steps.
func Run(ctx context.Context, request Request) (Progress, error) {
	r := &run{Request: request, carrier: openCarrier(request.Own, request.Shared), Progress: Progress{
		Cluster: request.Own.Name, From: request.Shared.Name, Moved: []string{}, Unmoved: []string{},
	}}
	defer r.close()
	err := r.advance(ctx)
	return r.Progress, err
}

func (r *run) advance(ctx context.Context) error {
	marks, err := wait.Within(ctx, answerTime, r.own.switches.ReadSplit)
	if err != nil {
		return r.own.explain(err)
	}
	switch {
	case marks.From == "":
		if isDone, err := r.checkStart(ctx); isDone || err != nil {
			return err
		}
	case marks.From != r.From:
		return fmt.Errorf("%s is amid a split from %s; finish that first", r.Cluster, marks.From)
	case !marks.Filling:
		if err := r.checkSharedMark(ctx); err != nil {
			return err
		}
	}
	if r.Undo && !marks.Filling {
		if err := wait.Retry(ctx, readyPatience, pollInterval, r.checkReturn); err != nil {
			return err
		}
	}
	if r.DryRun && marks.From == "" {
		return r.say(Begin, "run it without --dry-run, which marks both stores and copies what is local from that of %s", r.From)
	}
	if !r.DryRun && !r.isCut {
		if err := r.prepare(ctx, marks); err != nil {
			return err
		}
	}
	return r.follow(ctx)
}

func (r *run) say(step, format string, args ...any) error {
	r.Step, r.Next = step, fmt.Sprintf(format, args...)
	return nil
}

func (r *run) sayDone() error {
	if r.Undo {
		return r.say(Done, "%s is on the store of %s; run `geosync verify`, and stop the sidecars of %[1]s", r.Cluster, r.From)
	}
	return r.say(Done, "%s has a store of its own; `geosync doctor` says what is left of the roll-out", r.Cluster)
}

// follow sees how far the operator has got, and ends the split once every broker has moved.
func (r *run) follow(ctx context.Context) error {
	if _, err := r.Client.Sidecars(ctx, r.Own); err != nil {
		checkpoint, unread := r.own.store.Checkpoint(ctx)
		if r.Undo && unread == nil && checkpoint == nil { // so no broker has moved
			return r.finish(ctx)
		}
		return r.say(Start, "start the sidecars of %s, with `geosync run --cluster %[1]s`, and then run this again", r.Cluster)
	}
	leader, err := r.awaitLeader(ctx)
	if err != nil {
		return fmt.Errorf("move no broker yet: %w", err)
	}
	if leader.Status.Split.Filling && !r.Undo {
		return r.say(Fill, "move no broker yet, and run this again: %s", leader.Status.Reason)
	}
	if err := r.inspect(ctx, leader.API); err != nil {
		return err
	}
	if len(r.Unmoved) == 0 && len(r.Moved) > 0 {
		return r.finish(ctx)
	}
	if !r.Undo && !r.isCut {
		if err := wait.Retry(ctx, readyPatience, pollInterval, r.checkAlike); err != nil {
			return err
		}
	}
	return r.sayMove()
}

func (r *run) sayMove() error {
	warning := ""
	if r.isCut {
		warning = "the shared store was wiped or restored, so nothing local is carried any more; "
	}
	return r.say(Move, warning+"one at a time, set configurationMetadataStoreUrl=%s on %s and restart it; do so for proxies, workers and stopped brokers too, and then run this again",
		r.destination(), strings.Join(r.Unmoved, ", "))
}

// awaitLeader gives a new one a while to fill its store.
func (r *run) awaitLeader(ctx context.Context) (leader report.Answer, err error) {
	errFilling := errors.New("it is filling its store")
	err = wait.Retry(ctx, readyPatience, pollInterval, func(ctx context.Context) error {
		answer, err := r.Client.Leader(ctx, r.Own)
		if err != nil {
			return err
		}
		leader = answer
		// The leader may still show the marks of a way back that has just ended.
		marks, err := wait.Within(ctx, answerTime, r.own.switches.ReadSplit)
		if err != nil {
			return r.own.explain(err)
		}
		link := leader.Status.LinkFrom(r.From)
		switch shown := leader.Status.Split; {
		case shown.From != r.From || leader.Status.Checking || !shown.HasMarksOf(marks):
			return fmt.Errorf("the leader of %s has yet to take up the split; check that its file has the same store", r.Cluster)
		case shown.Error != "" && !r.isCut:
			return fmt.Errorf("the leader of %s cannot keep the local keys in step: %s", r.Cluster, shown.Error)
		case shown.Filling && !r.Undo && auth.IsDenial(link.Error):
			return fmt.Errorf("%s may not read the log of %s: %s; %s", r.Cluster, r.From, link.Error, doctor.AccessFix(r.Cluster, r.From))
		case shown.Filling && !r.Undo:
			return errFilling
		default:
			return nil
		}
	})
	if errors.Is(err, errFilling) {
		return leader, nil
	}
	return leader, err
}

// inspect takes a broker that cannot be asked for one that has yet to move.
func (r *run) inspect(ctx context.Context, sidecar string) error {
	seen, err := api.Call(ctx, r.Client, sidecar, doctor.Route, struct{}{})
	if err != nil {
		return err
	} else if seen.BrokerError != "" {
		return fmt.Errorf("the brokers of %s do not answer its sidecar: %s", r.Cluster, seen.BrokerError)
	}
	r.Moved, r.Unmoved = []string{}, []string{}
	for _, b := range seen.Brokers {
		switch {
		case b.Error != "":
			r.Unmoved = append(r.Unmoved, b.Address+" (which cannot be asked: "+b.Error+")")
		case r.Undo && b.SharesWith == r.From, !r.Undo && b.OnOwnStore:
			r.Moved = append(r.Moved, b.Address)
		default:
			r.Unmoved = append(r.Unmoved, b.Address)
		}
	}
	return nil
}

func (r *run) destination() store.Address {
	switch {
	case r.Undo:
		return r.Shared.Store
	case len(r.Own.Gateways) > 0:
		return r.Own.Store.Through(r.Own.Gateways)
	default:
		return r.Own.Store
	}
}

// finish leaves the log's namespace lent, since a stray broker on the shared store would otherwise delete the log.
func (r *run) finish(ctx context.Context) error {
	if r.DryRun {
		return r.say(End, "every active broker has moved; run it without --dry-run, which ends the split")
	}
	if !r.isCut {
		copied, err := r.carryAll(ctx)
		r.Copied += copied
		if err != nil {
			return err
		}
	}
	for _, mark := range []breakglass.Mark{r.own.mark, breakglass.Back, breakglass.Filling} {
		if err := r.own.switches.SetMark(ctx, mark, false); err != nil {
			return r.own.explain(err)
		}
	}
	return r.tidy(ctx)
}

func (r *run) tidy(ctx context.Context) error {
	if !r.Undo {
		if err := r.shared.switches.SetMark(ctx, r.shared.mark, false); err != nil {
			return r.shared.explain(err)
		}
	}
	if err := r.dropBases(ctx); err != nil {
		return err
	}
	return r.sayDone()
}
