// Command bench runs geosync and its baselines side by side on real clusters, and
// prints the ratios as Markdown. Start it with `make bench`; docs/performance.md
// gives the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

func main() {
	forwardIfAsked()
	o, err := parseOptions(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	} else if err != nil {
		os.Exit(2)
	}
	// A closed pipe must not skip the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err = run(ctx, o, os.Stdout, os.Stderr)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// bench is one run.
type bench struct {
	options
	began    time.Time
	progress io.Writer
	rows     []row
	releases []string // what each stage ran on
}

// run prints what it has measured even if a stage fails. A missed goal is no error.
func run(ctx context.Context, o options, stdout, stderr io.Writer) error {
	machine, err := hardware()
	if err != nil {
		return fmt.Errorf("the benchmark needs Linux's /proc: %w", err)
	}
	if o.profileDir != "" {
		if err := os.MkdirAll(o.profileDir, 0o755); err != nil {
			return err
		}
	}
	b := &bench{options: o, began: time.Now(), progress: stderr}
	for _, s := range []struct {
		parts []string
		run   func(*stage, context.Context) error
	}{
		{[]string{"admin", "distance"}, (*stage).againstPIP136},
		{[]string{"protocol", "large"}, (*stage).onOneCluster},
		{[]string{"catchup", "topics", "distance", "idle"}, (*stage).withBacklogs},
		{[]string{"scale"}, (*stage).atScale},
		{[]string{"mirror"}, (*stage).mirroring},
		{[]string{"churn"}, (*stage).churning},
	} {
		if parts := slices.DeleteFunc(s.parts, func(part string) bool { return !o.wants(part) }); len(parts) > 0 && ctx.Err() == nil {
			err = errors.Join(err, b.runStage(ctx, strings.Join(parts, ", "), s.run))
		}
	}
	if len(b.rows) > 0 {
		fmt.Fprintf(stdout, "%s\n%s\n%s\n\n%s", machine, strings.Join(b.releases, " "), b.summary(), table(b.rows))
	}
	return errors.Join(err, context.Cause(ctx))
}

func (b *bench) summary() string {
	var repeats []string
	note := func(count int, what string, parts ...string) {
		if b.wants(parts...) {
			repeats = append(repeats, fmt.Sprintf("%d %s", count, what))
		}
	}
	note(b.repeats, "of the short measures", "admin", "protocol", "large", "distance")
	note(b.catchUpRepeats, "of a catch-up", "catchup", "topics", "distance")
	note(b.scaleRepeats, "at scale", "scale", "mirror")
	note(1, "of the churn", "churn")
	note(idleWindows, "while idle", "idle")
	text := fmt.Sprintf("Repeats: %s. Each figure is their median, and each ratio the median of the repeats' own. The run took %s.",
		strings.Join(repeats, ", "), time.Since(b.began).Round(time.Second))
	if b.profileDir != "" {
		text += " The sidecars were being profiled, which slows them."
	}
	if b.quickCompiler {
		text += " The JVMs were held to their quick compiler."
	}
	return text
}

func (b *bench) logf(format string, args ...any) {
	fmt.Fprintf(b.progress, "%4.0fs  %s\n", time.Since(b.began).Seconds(), fmt.Sprintf(format, args...))
}

func (b *bench) report(rows ...row) {
	for _, r := range rows {
		b.logf("%s", strings.Join(r.cells(), " | "))
	}
	b.rows = append(b.rows, rows...)
}
