package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"geosync/internal/display"
	"geosync/internal/ops/holds"
	"geosync/internal/status"
	"geosync/policy/hold"
)

const holdsTimeout = 2 * time.Minute

func newHoldsCommand(g *globals) *cobra.Command {
	var each bool
	cmd := addOptionalCluster(&cobra.Command{
		Use:   "holds [PATTERN]",
		Short: "List the changes from peers that wait, and what is at stake",
		Long: `List the changes that each cluster holds back, and what approving each would do.
More than 100 are summarised by their cause, except as JSON. If a cluster cannot
be asked, the exit status is 1.

` + patternHelp,
		Example: `  geosync holds
  geosync holds approve acme/orders --cluster west --seen 3fa1c27b90de
  geosync holds reject 'acme/*' --cluster west`,
		Args: optionalPattern,
		RunE: g.withRemote(holdsTimeout, func(r remote, args []string) error {
			q := query(args)
			q.Separated = true
			if !each && !r.json {
				q.Examples = examplesPerCause
			}
			if r.cluster.Name == "" {
				return listEverywhere(r, q, args)
			}
			all, err := callLeader(r, holds.ListRoute, q)
			if err != nil {
				return err
			}
			listed := newListing(r, all)
			return r.print(listed, listed.text(q, args))
		}),
	})
	cmd.Flags().BoolVar(&each, "all", false, "list each hold, however many there are")
	cmd.AddCommand(newApproveCommand(g), newRejectCommand(g), newSeparateCommand(g))
	return cmd
}

type listedHolds struct {
	Cluster   string       `json:"cluster"`
	Seen      string       `json:"seen"`
	Holds     []holds.Hold `json:"holds"`
	Separated []holds.Hold `json:"separated,omitempty"`
	Error     string       `json:"error,omitempty"`
}

func newListing(r remote, all []holds.Hold) listedHolds {
	listed := listedHolds{Cluster: r.cluster.Name, Holds: []holds.Hold{}}
	for _, h := range all {
		if h.Reason == hold.Separated {
			listed.Separated = append(listed.Separated, h)
		} else {
			listed.Holds = append(listed.Holds, h)
		}
	}
	listed.Seen = holds.Seen(listed.Holds)
	return listed
}

func (listed listedHolds) text(q holds.Query, args []string) (text string) {
	if q.Examples > 0 && len(listed.Holds) > status.ManyHolds {
		text = summaryText(listed.Holds, holdsText) + "A PATTERN that chooses fewer, or --all, lists each.\n"
	} else {
		text = holdsText(listed.Holds)
	}
	if len(listed.Holds) == 0 {
		text = "No change is held on " + listed.Cluster + chosenBy(args) + ".\n"
	} else if len(listed.Holds) > 1 {
		text += fmt.Sprintf("\n%d holds, seen together as %s.\n", len(listed.Holds), listed.Seen)
	}
	for _, h := range listed.Separated {
		text += display.Printable(h.Key+" "+h.Effect+".") + "\n"
	}
	return text
}

func holdsText(list []holds.Hold) string {
	var text strings.Builder
	for _, h := range list {
		line := h.Key + ": " + h.Effect
		if h.From != "" {
			line += "; from " + h.From + ", " + when(h.Time)
		}
		text.WriteString(display.Printable(line) + "\n" + display.Printable(fmt.Sprintf("    held for %s, seen as %s", h.Reason, h.Seen)) + "\n")
		text.WriteString(fieldsText("    ", h.Fields))
		for _, fix := range h.Fix {
			text.WriteString(display.Printable("    fix: "+fix) + "\n")
		}
		if h.Separable {
			text.WriteString("    if the two only share a name, answer with `geosync holds separate`\n")
		}
	}
	return text.String()
}
