package main

import (
	"cmp"
	"fmt"
	"strconv"

	"geosync/internal/dr/migrate"
)

// maxBacklogsShown is for each namespace. JSON has them all.
const maxBacklogsShown = 5

func migrationText(r migrate.Report) string {
	var notes prose
	rows := [][]string{{"NAMESPACE", "STAGE", "TOPICS", "SUBSCRIPTIONS", "BACKLOG"}}
	for _, p := range r.Namespaces {
		backlog := strconv.FormatInt(p.Backlog, 10)
		if p.Stage == migrate.Pending || p.Stage == migrate.Prepared {
			backlog = "-"
		}
		rows = append(rows, []string{p.Namespace, p.Stage, strconv.Itoa(p.Topics), strconv.Itoa(p.Subscriptions), backlog})
		for _, b := range p.Waiting[:min(len(p.Waiting), maxBacklogsShown)] {
			notes.line("waiting: %s has %d left in %s", cmp.Or(b.Subscription, "geo-replication"), b.Entries, b.Topic)
		}
		if more := len(p.Waiting) - maxBacklogsShown; more > 0 {
			notes.line("waiting: %d more in %s", more, p.Namespace)
		}
	}
	for _, f := range r.Warnings {
		notes.finding("warning", f.Problem, f.Fix)
	}
	for _, f := range r.Blockers {
		notes.finding("blocker", f.Problem, f.Fix)
	}
	return table(rows) + "\n" + notes.String()
}

func migrationPlanText(r migrate.Report, prepareOnly bool) string {
	var steps []string
	if hasNewWork(r) {
		steps = append(steps,
			fmt.Sprintf("Let %s serve the pending namespaces, and verify that it has their configuration.", r.To),
			fmt.Sprintf("Mirror their topics, subscriptions, schemas and topic policies to %s.", r.To))
		if !prepareOnly {
			steps = append(steps, fmt.Sprintf("Mark each as migrated. THIS CANNOT BE UNDONE: %s terminates its topics, and sends their clients to %s", r.From, r.URLs))
		}
	}
	if !prepareOnly {
		steps = append(steps, fmt.Sprintf("Follow the backlogs on %s until they are drained.", r.From))
	}
	var out prose
	for i, step := range steps {
		out.line("%d. %s", i+1, step)
	}
	return migrationText(r) + out.String()
}
