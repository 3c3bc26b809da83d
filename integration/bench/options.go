package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
)

var allParts = []string{"admin", "protocol", "large", "catchup", "topics", "distance", "scale", "idle", "mirror", "churn"}

// options choose the parts and their sizes.
type options struct {
	parts                                 []string
	repeats, catchUpRepeats, scaleRepeats int
	calls, burst, writers, grants         int
	namespaces, history, keys, topics     int
	churned, terms                        int
	span, roundTrip, idle, warmUpLimit    time.Duration
	quickCompiler                         bool
	profileDir                            string
}

func (o options) wants(parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(o.parts, part) })
}

// parseOptions explains to stderr any error that it returns.
func parseOptions(args []string, stderr io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	var checks []func() error
	size := func(value *int, name string, preset, least int, usage string) {
		flags.IntVar(value, name, preset, usage)
		checks = append(checks, func() error { return require(*value >= least, "-%s must be at least %d", name, least) })
	}
	duration := func(value *time.Duration, name string, preset time.Duration, usage string) {
		flags.DurationVar(value, name, preset, usage)
		checks = append(checks, func() error { return require(*value > 0, "-%s must be above zero", name) })
	}
	only := flags.String("only", strings.Join(allParts, ","), "the `parts` to run")
	size(&o.repeats, "repeats", 5, 1, "repeats of the short measures")
	size(&o.catchUpRepeats, "catchup-repeats", 3, 1, "repeats of a catch-up")
	size(&o.scaleRepeats, "scale-repeats", 3, 1, "repeats of a start-up and takeover")
	size(&o.calls, "calls", 200, 5, "admin calls, one at a time, in a repeat")
	size(&o.burst, "burst", 2000, adminClients, "admin calls, from all clients at once, in a repeat")
	size(&o.writers, "writers", 256, 1, "sessions that write at once")
	size(&o.grants, "grants", 5000, 1, "topic grants in a large namespace, which is compared with ten times as many")
	size(&o.namespaces, "namespaces", 100_000, 3, "namespaces or partitioned topics to catch up on, and namespaces to be idle with")
	size(&o.history, "history", 10, 2, "writes of each namespace in the log with a history")
	size(&o.keys, "keys", 1_000_000, 1000, "keys at full scale, which is compared with a tenth and a thousandth")
	size(&o.topics, "topics", 10_000, 10, "mirrored topics, which are compared with a tenth")
	size(&o.churned, "churned", 20_000, 10, "partitioned topics that are made and deleted in each of ten rounds")
	size(&o.terms, "terms", 1000, 10, "terms that each write one key, which are compared with a tenth")
	duration(&o.span, "span", time.Second, "how long a turn at the ZooKeeper protocol lasts")
	duration(&o.warmUpLimit, "warm-up", 3*time.Minute, "after how long a warm-up ends, though the JVMs still compile")
	duration(&o.roundTrip, "round-trip", 80*time.Millisecond, "the round trip between distant clusters")
	duration(&o.idle, "idle", 30*time.Second, "how long the idle sidecars are watched")
	flags.StringVar(&o.profileDir, "profile", "", "write the sidecars' CPU and heap profiles to this `directory`")
	flags.BoolVar(&o.quickCompiler, "quick-compiler", false, "hold the JVMs to their quick compiler, with which they are soon warm")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	o.parts = strings.Split(*only, ",")
	err = require(flags.NArg() == 0, "unexpected argument %q; -only chooses parts", flags.Arg(0))
	for _, part := range o.parts {
		err = errors.Join(err, require(slices.Contains(allParts, part), "unknown part %q; use %s", part, strings.Join(allParts, ", ")))
	}
	for _, check := range checks {
		err = errors.Join(err, check())
	}
	if err != nil {
		fmt.Fprintln(stderr, err)
	}
	return o, err
}

// require returns an error unless ok.
func require(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}
