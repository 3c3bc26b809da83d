package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"geosync/internal/ops/history"
)

const timeHelp = `T is an RFC 3339 time, a date in this host's time zone, or a duration back from
now, such as 90m or 2d. A date after --until includes that whole day.`

// period is the flags that choose changes by when they were made.
type period struct{ since, until string }

func (p *period) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&p.since, "since", "", "choose the changes that were made at `T` or later")
	cmd.Flags().StringVar(&p.until, "until", "", "and at `T` or earlier")
	return cmd
}

// choice fails with exit status 2.
func (p period) choice(cmd *cobra.Command, args []string) (c history.Choice, err error) {
	c.Pattern = query(args).Pattern
	now := time.Now()
	if cmd.Flags().Changed("since") {
		c.Since, _, err = parseMoment(p.since, now)
		if err != nil {
			return c, usageErrorf("--since %q %w", p.since, err)
		}
	}
	if cmd.Flags().Changed("until") {
		_, c.Until, err = parseMoment(p.until, now)
		if err != nil {
			return c, usageErrorf("--until %q %w", p.until, err)
		}
		if c.Until.Before(c.Since) {
			return c, usageErrorf("--until %s lies before --since %s", p.until, p.since)
		}
	}
	return c, nil
}

// parseMoment returns the first and the last instant that a text stands for.
func parseMoment(text string, now time.Time) (first, last time.Time, err error) {
	text = strings.TrimSpace(text)
	if at, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(text, " ", "T", 1))); err == nil {
		return at, at, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil {
		return day, day.AddDate(0, 0, 1).Add(-time.Millisecond), nil
	}
	back, err := time.ParseDuration(text)
	number, inDays := strings.CutSuffix(text, "d")
	if days, notDays := strconv.ParseUint(number, 10, 16); inDays && notDays == nil {
		back, err = time.Duration(days)*24*time.Hour, nil
	}
	if err != nil || back < 0 {
		return first, last, errors.New("is no time; write it like 2026-03-01T10:00:00Z, 2026-03-01 or 90m")
	}
	return now.Add(-back), now.Add(-back), nil
}

func newChangesCommand(g *globals) *cobra.Command {
	var p period
	return addCluster(p.addTo(&cobra.Command{
		Use:   "changes [PATTERN] --cluster C",
		Short: "List what was changed, when, where and by whom",
		Long: `List the changes that a cluster has applied, oldest first, as far back as the
file's history. Each has the time and the cluster at which it was made, and one
of this cluster's own has the caller or the broker. Credentials are redacted.

` + timeHelp + "\n\n" + patternHelp,
		Example: `  geosync changes --cluster east --since 2h
  geosync changes 'acme/*' --cluster east --since 2026-03-01 --until 2026-03-02`,
		Args: optionalPattern,
		RunE: g.withRemote(bulkTimeout, func(r remote, args []string) error {
			choice, err := p.choice(r.cmd, args)
			if err != nil {
				return err
			}
			r.progress("Reading the log of %s...", r.cluster.Name)
			list, err := callAny(r, history.ChangesRoute, choice)
			if err != nil {
				return err
			}
			return r.print(list, listingText(list, args))
		}),
	}))
}

func listingText(list history.Changes, args []string) string {
	var out prose
	out.WriteString(keptText(list.Cluster, list.KeptSince))
	if list.Omitted > 0 {
		out.line("Left out: %s, which --until or a PATTERN reaches.", count(list.Omitted, "older change"))
	}
	for _, c := range list.Changes {
		by := ""
		if c.By != "" {
			by = ", by " + c.By
		}
		out.line("%s  %s %s on %s%s", c.Time.Format(logTimeLayout), c.Action, c.Key, c.Cluster, by)
		if c.Action == "updated" {
			out.WriteString(fieldsText("    ", c.Fields))
		}
	}
	if len(list.Changes) == 0 {
		out.line("No change is listed on %s%s.", list.Cluster, chosenBy(args))
	}
	return out.String()
}

func keptText(cluster string, since time.Time) string {
	if since.IsZero() {
		return ""
	}
	return fmt.Sprintf("The log of %s keeps no changes from before %s.\n", cluster, since.Format(logTimeLayout))
}
