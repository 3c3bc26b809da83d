package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/status"
	"geosync/internal/status/report"
	"geosync/internal/wait"
)

const (
	statusTimeout = 5 * time.Second
	watchInterval = time.Second
	clearScreen   = "\x1b[H\x1b[2J"
)

func newStatusCommand(g *globals) *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the leader, lag, holds and conflicts of every cluster and link",
		Long: `Ask every sidecar of every cluster how it is doing, waiting 5s unless --timeout is given.

The exit status is 1 if a cluster is unreachable, takes no writes, bypasses its log or has a broker
that may be stale, or if a link is down, stopped, paused or has yet to catch up. Holds, conflicts
and a dead standby are shown, but leave it 0. A link that its target's leader does not report
counts as down.
--watch exits with 0 when it is interrupted.`,
		Example: `  geosync status --config geosync.yaml
  geosync status --watch
  geosync status --output json | jq '.links[] | {from, to, lagSeconds}'`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, client, err := g.connect(cmd)
			if err != nil {
				return err
			}
			s := statusQuery{cfg: cfg, client: client, timeout: cmp.Or(g.timeout, statusTimeout), json: g.json()}
			defer s.client.Close()
			if watch {
				return s.watch(cmd.Context(), cmd.OutOrStdout())
			}
			return s.once(cmd.Context(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "ask again every second, until interrupted")
	return cmd
}

// statusQuery asks a federation's sidecars and prints the verdict.
type statusQuery struct {
	cfg     *configs.Config
	client  *api.Client
	timeout time.Duration
	json    bool
}

func (s statusQuery) once(ctx context.Context, out io.Writer) error {
	r := s.ask(ctx)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	if err := s.print(out, "", r); err != nil {
		return err
	}
	if !r.Healthy {
		return errReported
	}
	return nil
}

func (s statusQuery) watch(ctx context.Context, out io.Writer) (err error) {
	separator := "\n"
	if isTerminal(out) {
		separator = clearScreen
	}
	wait.For(ctx, watchInterval, func() bool {
		r := s.ask(ctx)
		if ctx.Err() == nil { // an interrupted round would show every sidecar as dead
			err = s.print(out, separator+time.Now().Format(time.RFC3339)+"\n\n", r)
		}
		return err != nil
	})
	return err
}

func (s statusQuery) ask(ctx context.Context) report.Report {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	return report.Judge(s.client.Settled(ctx, s.cfg.Clusters...), s.cfg.Links)
}

func (s statusQuery) print(out io.Writer, heading string, r report.Report) error {
	if s.json {
		return printJSON(out, r)
	}
	_, err := io.WriteString(out, heading+statusText(r, time.Now()))
	return err
}

func statusText(r report.Report, now time.Time) string {
	rows := [][]string{{"CLUSTER", "LEADER", "SIDECARS", "KEYS", "HOLDS", "CONFLICTS"}}
	for _, c := range r.Clusters {
		rows = append(rows, clusterRow(c))
	}
	text := table(rows)
	rows = [][]string{{"LINK", "STATE", "LAG", "LAST CONTACT", "ERROR"}}
	for _, link := range r.Links {
		rows = append(rows, linkRow(link, now))
	}
	text += optionalTable(rows) + optionalTable(peerRows(r)) + optionalTable(failoverRows(r.Failover, now)) + optionalTable(standingRows(r.Failover))
	if len(r.Warnings)+len(r.Failures) > 0 {
		text += "\n"
	}
	text += labelled("warning", r.Warnings)
	text += labelled("failure", r.Failures)
	return text
}

func clusterRow(c report.Cluster) []string {
	up := fmt.Sprintf("%d/%d", c.Up(), len(c.Sidecars))
	if s := c.LeaderStatus(); s != nil {
		return []string{c.Name, c.Leader, up, fmt.Sprint(s.Log.Keys), fmt.Sprint(s.Holds), fmt.Sprint(s.Conflicts)}
	}
	leader := "none"
	if c.Up() == 0 {
		leader = "unreachable"
	}
	return []string{c.Name, leader, up, "-", "-", "-"}
}

func peerRows(r report.Report) [][]string {
	rows := [][]string{{"WRITES ON", "PEER", "IN SYNC", "KEYS BEHIND"}}
	for _, c := range r.Clusters {
		if s := c.LeaderStatus(); s != nil {
			for _, peer := range s.Peers {
				rows = append(rows, []string{c.Name, peer.Cluster, yesOrNo(peer.InSync), fmt.Sprint(peer.Lacks)})
			}
		}
	}
	return rows
}

func failoverRows(groups []status.Failover, now time.Time) [][]string {
	rows := [][]string{{"GROUP", "CLIENTS ON", "MODE", "DECIDED", "REASON"}}
	for _, f := range groups {
		mode := "manual"
		decided := "never"
		reason := ""
		if f.Automatic {
			mode = "automatic"
		}
		if d := f.Decision; d != nil {
			how := "by hand"
			if d.Automatic {
				how = "by vote"
			}
			decided = brief(now.Sub(d.Time)) + " ago, " + how
			reason = d.Reason
		}
		rows = append(rows, []string{f.Group, cmp.Or(f.Cluster, "unknown"), mode, decided, reason})
	}
	return rows
}

func standingRows(groups []status.Failover) [][]string {
	rows := [][]string{{"GROUP", "CLUSTER", "READY", "BLOCKERS", "LEFT UNREAD"}}
	for _, f := range groups {
		for _, s := range f.Clusters {
			var checks []string
			for _, b := range s.Blockers {
				checks = append(checks, b.Check)
			}
			slices.Sort(checks)
			blockers := cmp.Or(strings.Join(slices.Compact(checks), ","), "-")
			rows = append(rows, []string{f.Group, s.Cluster, yesOrNo(s.Ready), blockers, fmt.Sprint(s.Unread)})
		}
	}
	return rows
}

func linkRow(link status.Link, now time.Time) []string {
	lag, contact := "-", "-"
	// A link out of contact cannot know that it is not behind.
	if link.Flowing() || link.LagSeconds > 0 {
		lag = brief(time.Duration(link.LagSeconds * float64(time.Second)))
	}
	if !link.LastContact.IsZero() {
		contact = brief(now.Sub(link.LastContact)) + " ago"
	}
	return []string{link.From + ":" + link.To, string(link.State), lag, contact, link.Error}
}

// brief rounds for reading. A sidecar's clock may be ahead of this one.
func brief(d time.Duration) string {
	if d < 10*time.Second {
		return max(d, 0).Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}
