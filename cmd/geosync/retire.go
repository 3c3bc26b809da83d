package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/ops/change"
	"geosync/internal/ops/retire"
	"geosync/internal/status/report"
)

// retirement is the JSON of a retire.
type retirement struct {
	Gone     string           `json:"gone"`
	Clusters []retire.Retired `json:"clusters"`
	InFile   bool             `json:"inFile"`
}

func newRetireCommand(g *globals) *cobra.Command {
	var c consent
	var force bool
	cmd := &cobra.Command{
		Use:   "retire C",
		Short: "Remove what still refers to a cluster that is gone for good",
		Long: `Show, and then remove on every other cluster, what still refers to one that is
gone for good: the lists of tenants, namespaces and topics, rate limits, the
backlogs of geo-replication, and its cluster record. C need not be in the file.

It refuses while C answers, or has a failover group's clients. A namespace that
no other cluster serves is named and left, and the exit status is then 1.`,
		Example: "  geosync retire dr --dry-run\n  geosync retire dr",
		Args:    oneArgument("cluster"),
		RunE: g.withRemote(bulkTimeout, func(r remote, args []string) error {
			return runRetire(r, c, retire.Request{Gone: args[0], Force: force})
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "go on although something listens at the address in its record")
	return c.addTo(cmd)
}

func runRetire(r remote, c consent, request retire.Request) error {
	others := slices.DeleteFunc(slices.Clone(r.cfg.Clusters), func(c configs.Cluster) bool { return c.Name == request.Gone })
	if len(others) == 0 {
		return usageErrorf("the file has no other cluster than %s", request.Gone)
	}
	if err := checkGone(r, request.Gone); err != nil {
		return err
	}
	result := retirement{Gone: request.Gone, Clusters: make([]retire.Retired, len(others)), InFile: len(others) < len(r.cfg.Clusters)}
	request.DryRun, request.Records = true, true
	if err := result.visit(r, others, request); err != nil {
		return err
	}
	plan := result.planText()
	if len(result.changes()) == 0 && !result.InFile {
		plan += "No such cluster is known. If it was not retired before, `pulsar-admin clusters list` has the names.\n"
	}
	if changes := result.changes(); len(skipped(changes)) == len(changes) {
		c.dryRun = true // there is nothing to ask about
	}
	text := ""
	if proceed, err := c.ask(r, plan, "Remove these references to "+request.Gone+"?"); err != nil {
		return err
	} else if proceed {
		clear(result.Clusters)
		request.DryRun = false
		for _, records := range []bool{false, true} {
			request.Records = records
			if len(skipped(result.changes())) > 0 { // a tenant's edit would reach the cluster that still needs it
				break
			}
			if err := result.visit(r, others, request); err != nil {
				return fmt.Errorf("%w; run it again to go on", err)
			}
		}
		text = cmp.Or(skippedText(result.changes()), display.Printable("No cluster refers to "+request.Gone+" any more.")+"\n")
	}
	complete := len(skipped(result.changes())) == 0
	if result.InFile && complete {
		text += "Take " + request.Gone + " out of the file, with its links and groups.\n"
	}
	return r.printVerdict(result, text, complete)
}

// checkGone goes by the sidecars. Each of those then tries the cluster's brokers.
func checkGone(r remote, gone string) error {
	ctx, cancel := context.WithTimeout(r.cmd.Context(), statusTimeout)
	defer cancel()
	state := report.Judge(r.Statuses(ctx, r.cfg.Clusters...), r.cfg.Links)
	for _, c := range state.Clusters {
		if c.Name == gone && c.Up() > 0 {
			return fmt.Errorf("%s is not gone: a sidecar of it answers", gone)
		}
	}
	for _, group := range state.Failover {
		if group.Cluster == gone {
			return fmt.Errorf("the clients of group %s are still sent to %s; move them with `geosync failover to`", group.Group, gone)
		}
	}
	return nil
}

// visit adds each cluster's changes. Those that an earlier visit skipped are tried again.
func (result retirement) visit(r remote, clusters []configs.Cluster, request retire.Request) error {
	for i, c := range clusters {
		r.cluster = c
		r.progress("Looking at %s...", c.Name)
		done, err := callAny(r, retire.Route, request)
		if err != nil {
			return err
		}
		made := slices.DeleteFunc(result.Clusters[i].Changes, change.Change.IsSkipped)
		done.Changes = slices.Insert(done.Changes, 0, made...)
		result.Clusters[i] = done
	}
	return nil
}

func (result retirement) changes() (all []change.Change) {
	for _, done := range result.Clusters {
		all = append(all, done.Changes...)
	}
	return all
}

func (result retirement) planText() string {
	var text strings.Builder
	for _, done := range result.Clusters {
		nothing := display.Printable("Nothing refers to "+result.Gone+".") + "\n"
		text.WriteString(clusterText(done.Cluster, cmp.Or(changesText(done.Changes), nothing)))
	}
	return text.String()
}
