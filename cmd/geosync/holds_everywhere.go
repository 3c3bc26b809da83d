package main

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"geosync/internal/display"
	"geosync/internal/ops/holds"
	"geosync/internal/ops/syncs"
	"geosync/policy/hold"
)

// everywhere is the JSON of a command that was given no --cluster.
type everywhere[T any] struct {
	Clusters []T `json:"clusters"`
}

func askEverywhere(r remote, q holds.Query) []listedHolds {
	lists := make([]listedHolds, len(r.cfg.Clusters))
	var calls sync.WaitGroup
	for i, c := range r.cfg.Clusters {
		calls.Go(func() {
			one := r
			one.cluster = c
			all, err := callLeader(one, holds.ListRoute, q)
			lists[i] = newListing(one, all)
			if err != nil {
				lists[i].Error = err.Error()
			}
		})
	}
	calls.Wait()
	return lists
}

func clusterText(name, text string) string { return "Cluster " + name + "\n\n" + text + "\n" }

func listEverywhere(r remote, q holds.Query, args []string) error {
	lists := askEverywhere(r, q)
	var text strings.Builder
	var failure error
	for _, listed := range lists {
		switch {
		case listed.Error != "":
			text.WriteString(display.Printable("The holds of "+listed.Cluster+" are not known: "+listed.Error) + "\n")
			failure = errReported
		case len(listed.Holds)+len(listed.Separated) == 0:
			text.WriteString(listed.text(q, args))
		default:
			text.WriteString(clusterText(listed.Cluster, listed.text(q, args)))
		}
	}
	return errors.Join(r.print(everywhere[listedHolds]{lists}, text.String()), failure)
}

// approveJoins answers first joins on every cluster that waits for an operator.
func (d *decision) approveJoins(r remote, args []string) error {
	if r.cmd.Flags().Changed("seen") {
		return usageErrorf("--seen needs --cluster, since each cluster has a listing of its own")
	}
	lists, err := joinsOf(askEverywhere(r, holds.Query{Pattern: args[0], Prefer: d.Prefer}), args)
	if err != nil {
		return err
	}
	var plan string
	var names []string
	for _, listed := range lists {
		plan += clusterText(listed.Cluster, d.planText(listed.Holds))
		names = append(names, listed.Cluster)
	}
	if proceed, err := d.ask(r, plan, "Approve these joins on "+strings.Join(names, " and ")+"?"); err != nil {
		return err
	} else if !proceed {
		return r.print(everywhere[listedHolds]{lists}, "")
	}
	var result everywhere[decided]
	var text string
	var failure error
	for i, listed := range lists {
		r.cluster, _ = r.cfg.Cluster(listed.Cluster)
		outcomes, err := d.approveOn(r, listed.Holds, lists[:i])
		if err != nil {
			return fmt.Errorf("%w; run it again to go on", err)
		}
		result.Clusters = append(result.Clusters, decided{listed.Cluster, outcomes})
		lines, failed := outcomesText(d.done, outcomes)
		text += clusterText(listed.Cluster, lines)
		if failed {
			failure = errReported
		}
	}
	return errors.Join(r.print(result, text), failure)
}

// approveOn gives a key's preference on the first cluster that holds it, so that no cluster ever applies the other value.
func (d *decision) approveOn(r remote, list []holds.Hold, earlier []listedHolds) (outcomes []holds.Outcome, err error) {
	isPreferred := map[string]bool{}
	for _, listed := range earlier {
		for _, h := range listed.Holds {
			isPreferred[h.Path] = d.Prefer != ""
		}
	}
	var first, again []holds.Hold
	for _, h := range list {
		if isPreferred[h.Path] {
			again = append(again, h)
		} else {
			first = append(first, h)
		}
	}
	again, err = refreshed(r, again)
	if err != nil {
		return nil, err
	}
	for _, decision := range []holds.Decision{
		{Approve: true, Seen: seenByPath(first), Prefer: d.Prefer},
		{Approve: true, Seen: seenByPath(again)},
	} {
		if len(decision.Seen) == 0 {
			continue
		}
		some, err := callLeader(r, holds.DecideRoute, decision)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, some...)
	}
	return outcomes, nil
}

// refreshed waits for the edit that a preference makes. A hold that then differs from what was shown keeps its stale name.
func refreshed(r remote, shown []holds.Hold) (list []holds.Hold, err error) {
	if len(shown) == 0 {
		return nil, nil
	}
	if _, err := callLeader(r, syncs.SyncRoute, syncs.Sync{StoreOnly: true}); err != nil {
		return nil, err
	}
	now, err := callLeader(r, holds.ListRoute, holds.Query{})
	for _, h := range shown {
		at := slices.IndexFunc(now, func(n holds.Hold) bool { return n.Path == h.Path })
		if at < 0 { // the preference has left nothing to hold
			continue
		}
		if reflect.DeepEqual(now[at].Fields, h.Fields) {
			h.Seen = now[at].Seen
		}
		list = append(list, h)
	}
	return list, err
}

// joinsOf keeps the first joins, and the clusters that have any.
func joinsOf(all []listedHolds, args []string) (lists []listedHolds, err error) {
	err = errors.New("no first join is held" + chosenBy(args))
	for _, listed := range all {
		if listed.Error != "" {
			return nil, fmt.Errorf("nothing was changed, since the holds of %s are not known: %s", listed.Cluster, listed.Error)
		}
		isOther := func(h holds.Hold) bool { return h.Reason != hold.Join && h.Reason != hold.Union }
		if at := slices.IndexFunc(listed.Holds, isOther); at >= 0 {
			h := listed.Holds[at]
			err = usageErrorf("%s is held for %s on %s, and with no --cluster only first joins are approved", h.Key, h.Reason, listed.Cluster)
		}
		listed.Holds = slices.DeleteFunc(listed.Holds, isOther)
		listed.Seen = holds.Seen(listed.Holds)
		if len(listed.Holds) > 0 {
			lists = append(lists, listed)
		}
	}
	if len(lists) == 0 {
		return nil, err
	}
	return lists, nil
}
