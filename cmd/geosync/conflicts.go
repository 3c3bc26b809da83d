package main

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"geosync/internal/ops/holds"
	"geosync/policy"
)

// listedConflict is a conflict, and the clusters that list it.
type listedConflict struct {
	holds.Conflict
	Clusters []string `json:"clusters"`
}

func newConflictsCommand(g *globals) *cobra.Command {
	var only []string
	cmd := &cobra.Command{
		Use:   "conflicts [PATTERN]",
		Short: "List the edits that lost, beside the winners",
		Long: `List each edit that lost to a concurrent one, or to a delete.

Every cluster that has both edits lists the same conflict, until a later write of
that setting changes it.

` + patternHelp,
		Example: `  geosync conflicts
  geosync conflicts 'acme/*' --cluster east`,
		Args: optionalPattern,
		RunE: g.withRemote(holdsTimeout, func(r remote, args []string) error {
			if len(only) == 0 {
				only = r.cfg.Names()
			}
			list, err := gatherConflicts(r, only, query(args))
			if err != nil {
				return err
			}
			return r.print(map[string]any{"conflicts": list},
				cmp.Or(conflictsText(list, len(only)), "No edit has lost"+chosenBy(args)+".\n"))
		}),
	}
	cmd.Flags().StringSliceVar(&only, "cluster", nil, "ask only the cluster of this `NAME`")
	return cmd
}

func gatherConflicts(r remote, names []string, q holds.Query) ([]listedConflict, error) {
	list := []listedConflict{}
	byPath := map[string][]int{}
	for _, name := range names {
		var err error
		r.cluster, err = findCluster(r.cfg, name)
		if err != nil {
			return nil, err
		}
		conflicts, err := callLeader(r, holds.ConflictsRoute, q)
		if err != nil && len(names) > 1 {
			err = errors.New(err.Error() + "; --cluster asks just one")
		}
		if err != nil {
			return nil, err
		}
		for _, c := range conflicts {
			at := slices.IndexFunc(byPath[c.Path], func(i int) bool { return reflect.DeepEqual(list[i].Conflict, c) })
			if at < 0 {
				at = len(byPath[c.Path])
				byPath[c.Path] = append(byPath[c.Path], len(list))
				list = append(list, listedConflict{Conflict: c})
			}
			listed := &list[byPath[c.Path][at]]
			listed.Clusters = append(listed.Clusters, name)
		}
	}
	return list, nil
}

func conflictsText(list []listedConflict, asked int) string {
	var text prose
	describe := func(e holds.Edit) string {
		return fmt.Sprintf("%s, from %s, %s", valueText(e.Value), e.Cluster, when(e.Time))
	}
	for _, c := range list {
		heading := c.Key + " " + policy.ReadableField(c.Field)
		winner := "a delete of the key"
		if len(c.Clusters) < asked {
			heading += " (on " + strings.Join(c.Clusters, ", ") + ")"
		}
		if c.Winner != nil {
			winner = describe(*c.Winner)
		}
		text.line("%s", heading)
		text.line("    won:  %s", winner)
		text.line("    lost: %s", describe(c.Loser))
	}
	return text.String()
}
