package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/dr/failover"
	"geosync/internal/status"
)

const failoverTimeout = 3 * time.Minute

func newFailoverCommand(g *globals) *cobra.Command {
	check := newFailoverCheckCommand(g)
	to := newFailoverToCommand(g)
	for _, cmd := range []*cobra.Command{check, to} {
		cmd.Args = oneArgument("cluster")
		cmd.Flags().String("group", "", "the `NAME` of the group, if the file has several")
	}
	return newParentCommand("failover", "Check a standby, and move clients to it",
		"  geosync failover check west\n  geosync failover to west", check, to)
}

// findGroup resolves --group and a cluster of it, and fails with exit status 2.
func findGroup(r remote, cluster string) (configs.Group, error) {
	var names []string
	for _, g := range r.cfg.Failover {
		names = append(names, g.Name)
	}
	name := r.cmd.Flag("group").Value.String()
	if len(names) == 1 && !r.cmd.Flags().Changed("group") {
		name = names[0]
	}
	g, ok := r.cfg.Group(name)
	switch {
	case len(names) == 0:
		return g, usageErrorf("the file has no failover group; add one, like `failover: {orders: {clusters: [east, west]}}`")
	case name == "":
		return g, usageErrorf("--group is required; %s", display.Suggest("", names))
	case !ok:
		return g, usageErrorf("unknown group %q; %s", name, display.Suggest(name, names))
	case !slices.Contains(g.Clusters, cluster):
		return g, usageErrorf("%q is not a cluster of group %s; %s", cluster, name, display.Suggest(cluster, g.Clusters))
	default:
		return g, nil
	}
}

func newFailoverCheckCommand(g *globals) *cobra.Command {
	return &cobra.Command{
		Use:   "check C",
		Short: "Find out whether a cluster can serve a group",
		Long: `Find out whether a cluster can serve a group's clients.

It produces and consumes on one broker, on a topic geosync/wal/_check-* that it
or a later check deletes. It compares C with the peers that answer. Each blocker
comes with its fix, and makes the exit status 1:

  probe            C cannot create a topic, produce and consume
  sidecar          no sidecar of C answers
  log              C takes no writes
  lag              a link into C is not flowing, or is over 10s behind
  holds            a key of the group is held on C, or separated in the group
  namespaces       a glob matches nothing on C, or C lacks a peer's namespace
  cluster-records  C lacks the record of a cluster that a namespace names, or a
                   peer lacks C's
  tenant-list      a tenant does not allow C; "failover to" mends that
  namespace-lists  a namespace does not allow C; "failover to" mends that
  migrated         a namespace was migrated away from C
  partitions       partitions are missing, and C's brokers would not make them
                   for a client, or would make them without a subscription
  topics           the broker cannot list the topics
  mirror           a topic, schema, subscription or policy cannot be copied, or
                   is over 10s late
  schemas          C refuses a schema as incompatible
  subscriptions    only a peer has a subscription that is not mirrored, whose
                   consumers would miss what is produced before they arrive
  positions        consumers of a geo-replicated topic would skip messages
  new-topics       new geo-replicated topics would hang while a peer is dead
  unloads          C's brokers would unload a namespace at each of its changes
  rate-limits      a limit is set for a peer and not for C
  bookies          persistence needs more bookies than C has
  answers          sidecars send the group to different clusters`,
		Example: "  geosync failover check west\n  geosync failover check west --group orders --output json",
		RunE: g.withRemote(failoverTimeout, func(r remote, args []string) error {
			group, err := findGroup(r, args[0])
			if err != nil {
				return err
			}
			r.progress("Probing %s, and comparing it with its peers...", args[0])
			readiness, err := failover.Check(r.cmd.Context(), r.Client, r.cfg, group, args[0])
			if err != nil {
				return err
			}
			return r.printVerdict(readiness, readinessText(readiness), readiness.Ready)
		}),
	}
}

func (p *prose) blockers(blockers []status.Finding) {
	for _, b := range blockers {
		p.line("")
		p.finding(b.Check, b.Problem, b.Fix)
	}
}

func readinessText(r failover.Readiness) string {
	var p prose
	if r.Ready {
		p.line("%s can serve group %s: it produced and consumed, and nothing blocks its %s.",
			r.Cluster, r.Group, count(len(r.Namespaces), "namespace"))
	} else {
		p.line("%s is not ready for group %s: %s.", r.Cluster, r.Group, count(len(r.Blockers), "blocker"))
	}
	if r.Active != "" {
		p.line("The clients are on %s.", r.Active)
	}
	for _, b := range r.Behind {
		p.line("%s %s.", r.Cluster, b)
	}
	p.blockers(r.Blockers)
	p.section("Notes", r.Notes)
	p.section("Not covered by geosync", r.NotCovered)
	return p.String()
}

func newFailoverToCommand(g *globals) *cobra.Command {
	var c consent
	var reason string
	cmd := &cobra.Command{
		Use:   "to C",
		Short: "Move a group's clients to a cluster, or back",
		Long: `Move a group's clients to a cluster. Only that cluster need be alive.

It is probed first, and nobody moves if it cannot produce and consume. It is
then added to the allowed clusters of the group's tenants and namespaces, and
given the topics, schemas, subscriptions and policies that it still lacks. No
cluster loses a namespace. The same command fails back.

It then waits up to 5s for the other sidecars, and names those that did not
confirm. It names each backlog on the cluster that the clients leave, and gives
that cluster up to 45s to count them.

If clients were moved and it cannot serve all of their namespaces, the exit
status is 1. That is when a list cannot be changed, as in a held namespace, or a
blocker that it names remains, other than holds and new-topics. Only
"failover check" lists the topics, and asks the peers for theirs.`,
		Example: "  geosync failover to west --dry-run\n  geosync failover to west --group orders --reason 'east lost power' --yes",
		RunE: g.withRemote(failoverTimeout, func(r remote, args []string) error {
			group, err := findGroup(r, args[0])
			if err != nil {
				return err
			}
			move := failover.Move{Group: group, To: args[0], Reason: reason, DryRun: c.dryRun || !c.yes, CountBacklogs: true}
			r.progress("Probing %s...", move.To)
			moved, err := failover.To(r.cmd.Context(), r.Client, r.cfg, move)
			if err != nil {
				return err
			}
			text := movePlanText(moved)
			if move.DryRun {
				if proceed, err := c.ask(r, text, fmt.Sprintf("Move the clients of %s to %s?", group.Name, move.To)); err != nil {
					return err
				} else if !proceed {
					return r.print(moved, "Nothing was changed.\n")
				}
				move.DryRun = false
				shown := moved.Blockers
				moved, err = failover.To(r.cmd.Context(), r.Client, r.cfg, move)
				if err != nil {
					return err
				}
				var p prose
				p.blockers(slices.DeleteFunc(slices.Clone(moved.Blockers), func(b status.Finding) bool { return slices.Contains(shown, b) }))
				text = p.String()
			}
			return r.printVerdict(moved, text+movedText(moved), moved.Servable())
		}),
	}
	cmd.Flags().StringVar(&reason, "reason", "", "a `TEXT` to keep with the decision, which anyone who reaches a sidecar can read")
	return c.addTo(cmd)
}

func movePlanText(m failover.Moved) string {
	var p prose
	p.line("Group %s: %s -> %s (%s), which passed its probe.", m.Group, cmp.Or(m.From, "unknown"), m.To, m.ServiceURL)
	for _, b := range m.Behind {
		p.line("%s %s.", m.To, b)
	}
	if m.From != "" && m.From != m.To && !slices.ContainsFunc(m.Behind, func(b failover.Behind) bool { return b.From == m.From }) {
		p.line("No link leads from %s to %s, so it may lack any change made there.", m.From, m.To)
	}
	var keys []string
	for _, c := range m.Changes {
		keys = append(keys, c.Key)
	}
	p.section("To allow "+m.To+" in", keys)
	p.blockers(m.Blockers)
	p.line("")
	return p.String()
}

func movedText(m failover.Moved) string {
	var p prose
	p.line("The clients of %s are sent to %s, and follow at their next poll.", m.Group, m.To)
	if !m.Servable() {
		p.line("But they may not find all that they need on %s until the faults named here are mended.", m.To)
	}
	var skipped, unconfirmed []string
	for _, c := range m.Changes {
		if c.Note != "" {
			skipped = append(skipped, c.Key+": "+c.Note)
		}
	}
	for _, u := range m.Unconfirmed {
		unconfirmed = append(unconfirmed, u.Cluster+": "+u.Reason)
	}
	p.section("These still do not allow "+m.To+"; mend the cause, and run this again", skipped)
	var backlogs []string
	for _, b := range m.Backlogs {
		backlogs = append(backlogs, b.String())
	}
	p.section("These backlogs stay behind, and `geosync status` shows them until they are read", backlogs)
	for cluster, reason := range m.Uncounted {
		p.line("The backlogs on %s are not known, until `geosync status` can show them: %s", cluster, reason)
	}
	p.section("These sidecars have not confirmed it, and learn it when they reach a peer", unconfirmed)
	return p.String()
}
