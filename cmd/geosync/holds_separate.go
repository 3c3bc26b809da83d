package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"geosync/internal/display"
	"geosync/internal/ops/holds"
)

// separation is one run of separate.
type separation struct {
	consent
	seen string
	undo bool
}

func newSeparateCommand(g *globals) *cobra.Command {
	s := &separation{}
	cmd := &cobra.Command{
		Use:   "separate KEY --cluster C",
		Short: "Keep a key apart from another of the same name",
		Long: `Answer a first join: this cluster's tenant or namespace is another thing of the
same name. From then on it stays as this cluster has it, with all under it. None
of that leaves the cluster, and nothing from a peer enters. The peers go on
sharing theirs, and their holds for this join end. Nothing is deleted anywhere.

It lasts until --undo, even if the key is deleted and made again. A glob
separates each first join that it chooses.`,
		Example: `  geosync holds separate shop/logs --cluster west
  geosync holds separate shop/logs --cluster west --undo`,
		Args: oneArgument("KEY"),
		RunE: g.withRemote(holdsTimeout, s.run),
	}
	cmd.Flags().StringVar(&s.seen, "seen", "", "refuse unless the holds are still those that the listing gave this `ID`")
	cmd.Flags().BoolVar(&s.undo, "undo", false, "let the key meet its namesake again, as in a first join")
	return addCluster(s.addTo(cmd))
}

func (s *separation) run(r remote, args []string) error {
	all, err := callLeader(r, holds.ListRoute, holds.Query{Pattern: args[0], Separated: true})
	if err != nil {
		return err
	}
	listed := newListing(r, all)
	if r.cmd.Flags().Changed("seen") && s.seen != listed.Seen {
		return fmt.Errorf("nothing was changed, since what is held%s has moved on from %q; list it again", chosenBy(args), s.seen)
	}
	chosen, err := s.choose(listed, args)
	if err != nil {
		return err
	}
	var plan string
	for _, h := range chosen {
		plan += display.Printable(h.Key+": "+holds.SeparationEffect(r.cluster.Name, s.undo)) + "\n"
	}
	verb, done := "Separate", "Separated"
	if s.undo {
		verb, done = "Rejoin", "Rejoined"
	}
	if proceed, err := s.ask(r, plan, fmt.Sprintf("%s %s on %s?", verb, count(len(chosen), "key"), r.cluster.Name)); err != nil {
		return err
	} else if !proceed {
		return r.print(listed, "")
	}
	outcomes, err := callLeader(r, holds.SeparateRoute, holds.Separation{Seen: seenByPath(chosen), Undo: s.undo})
	if err != nil {
		return err
	}
	return reportOutcomes(r, done, outcomes)
}

func (s *separation) choose(listed listedHolds, args []string) ([]holds.Hold, error) {
	joins := slices.DeleteFunc(slices.Clone(listed.Holds), func(h holds.Hold) bool { return !h.Separable })
	switch {
	case s.undo && len(listed.Separated) == 0:
		return nil, fmt.Errorf("nothing is separated on %s%s", listed.Cluster, chosenBy(args))
	case s.undo && !slices.Contains(listed.Separated[0].SeparatedOn, listed.Cluster):
		return nil, fmt.Errorf("%s %s; undo that there", listed.Separated[0].Key, listed.Separated[0].Effect)
	case s.undo:
		return listed.Separated, nil
	case len(joins) > 0:
		return joins, nil
	case len(listed.Holds) > 0:
		h := listed.Holds[0]
		return nil, fmt.Errorf("%s is held for %s, and only the first join of a tenant or a namespace that %s made can be separated",
			h.Key, h.Reason, listed.Cluster)
	case len(listed.Separated) > 0:
		return nil, fmt.Errorf("%s %s already", listed.Separated[0].Key, listed.Separated[0].Effect)
	default:
		return nil, fmt.Errorf("no first join is held on %s%s", listed.Cluster, chosenBy(args))
	}
}
