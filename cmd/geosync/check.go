package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/configs/lint"
	"geosync/internal/display"
	"geosync/policy"
)

func newCheckCommand(g *globals) *cobra.Command {
	var key, format string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate the configuration file, offline",
		Long: `Validate the configuration file and show how it was read. Nothing is contacted,
and no secret is read.

Up to 50 mistakes are listed with their lines and likely fixes, and the exit status
is 2. A valid file can still have findings, which make it 1:

  relayed          a link stops a key that reaches its target by another route; a
                   key that an include only omits does not count if the link that
                   delivers it has an include too
  matches-nothing  a link carries no kind, an include is wholly excluded, an exclude
                   lies outside the includes, or a glob names nothing that replicates
  unlinked         no link reaches or leaves a cluster
  shared-address   two clusters have one host and port, and no chroot or path tells
                   them apart; host names are not resolved
  unmet-concern    a write concern needs more peers than its keys flow to, waits for
                   none, is hidden by an earlier rule, or covers no gateway
  no-majority      a failover group is automatic, and there are only two clusters
  token-in-the-clear
                   a token would go to another host with no TLS
  unchecked        the globs overlap in too many ways to search

Findings do not stop a sidecar, and --explain and --graph do not look for them.`,
		Example: `  geosync check --config geosync.yaml
  geosync check --config geosync.yaml --explain acme/orders
  geosync check --config geosync.yaml --graph mermaid`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			explain, graph := cmd.Flags().Changed("explain"), cmd.Flags().Changed("graph")
			if explain && graph {
				return usageErrorf("give --explain or --graph, not both")
			}
			if graph && format != "mermaid" {
				return usageErrorf("--graph is %q; use mermaid", format)
			}
			cfg, _, err := g.loadConfig()
			if err != nil {
				return err
			}
			show := func(document any, text string) error {
				return printResult(cmd.OutOrStdout(), g.json(), document, text)
			}
			switch {
			case explain:
				explanation, err := lint.Explain(cfg, key)
				if err != nil {
					return usageError{err}
				}
				return show(explanation, explanationText(explanation))
			case graph:
				drawing := lint.Mermaid(cfg)
				return show(map[string]string{"format": format, "graph": drawing}, drawing)
			}
			findings := lint.Check(cfg)
			err = show(checkDocument(cfg, findings), checkText(g.configFile(), cfg, findings))
			if err == nil && len(findings) > 0 {
				return errReported
			}
			return err
		},
	}
	cmd.Flags().StringVar(&key, "explain", "", "show where this `KEY` flows, and the rule that decides on each link")
	cmd.Flags().StringVar(&format, "graph", "", "draw the links in this `FORMAT`: mermaid")
	_ = cmd.RegisterFlagCompletionFunc("graph",
		cobra.FixedCompletions([]string{"mermaid"}, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

func checkText(file string, cfg *configs.Config, findings []lint.Finding) string {
	verdict := "is valid"
	if len(findings) > 0 {
		verdict += ", with " + count(len(findings), "finding")
	}
	text := fmt.Sprintf("%s %s: %s, %s\n\n",
		display.Printable(file), verdict, count(len(cfg.Clusters), "cluster"), count(len(cfg.Links), "link"))
	rows := [][]string{{"CLUSTER", "SIDECARS", "STORE URL FOR BROKERS"}}
	for _, c := range cfg.Clusters {
		url := c.Store.String() + " (only watched)"
		if len(c.Gateways) > 0 {
			url = c.Store.Through(c.Gateways).String()
		}
		rows = append(rows, []string{c.Name, fmt.Sprint(len(c.APIs)), url})
	}
	text += table(rows)
	rows = [][]string{{"LINK", "CARRIES"}}
	for _, link := range cfg.Links {
		rows = append(rows, []string{link.String(), cmp.Or(lint.Describe(link.Filter), "everything")})
	}
	text += optionalTable(rows)
	rows = [][]string{{"WRITES ON", "OF", "WAIT FOR PEERS"}}
	for _, c := range cfg.Clusters {
		for _, concern := range c.Concerns {
			rows = append(rows, []string{c.Name, strings.Join(concern.Namespaces, ", "), concern.Peers})
		}
	}
	text += optionalTable(rows)
	rows = [][]string{{"GROUP", "CLUSTERS", "AUTOMATIC", "URL FOR CLIENTS"}}
	for _, g := range cfg.Failover {
		rows = append(rows, []string{
			g.Name, strings.Join(g.Clusters, ", "), fmt.Sprint(g.Automatic), "/v1/failover/" + g.Name + " on any api",
		})
	}
	text += optionalTable(rows)
	rows = [][]string{{"MIRRORED", "KINDS"}}
	for _, rule := range cfg.Mirror {
		rows = append(rows, []string{strings.Join(rule.Namespaces, ", "), strings.Join(policy.KindNames(rule.Kinds), ", ")})
	}
	if cfg.Mirror == nil && len(cfg.Failover) > 0 {
		rows = append(rows, []string{"the groups' namespaces", strings.Join(policy.KindNames(policy.MirroredKinds()), ", ")})
	}
	text += optionalTable(rows)
	var out prose
	for _, f := range findings {
		out.line("")
		out.finding(f.Type, f.Message, f.Fix)
	}
	return text + out.String()
}
