package sim

import (
	"flag"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"geosync/synchronizer/sim/check"
)

const defaultSeeds = 400

var (
	oneSeed   = flag.Uint64("seed", 0, "replay this seed alone, and print its trace")
	seedCount = flag.Uint64("seeds", defaultSeeds, "how many seeds to run")
	firstSeed = flag.Uint64("first", 1, "the first seed to run")
	until     = flag.String("until", "", "stop at the first failure that says this")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1600) // a run keeps little, and makes much garbage
	flag.Parse()
	if *oneSeed != 0 {
		_ = flag.Set("test.run", "^TestSeedsKeepThePromises$")
	}
	os.Exit(m.Run())
}

// search runs seeds side by side, and shows each result to visit until that returns false.
func search(first, count uint64, planted bug, visit func(seed uint64, r result) bool) {
	var (
		taken   atomic.Uint64
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= count; n = taken.Add(1) {
				r := run(options{seed: first + n - 1, bug: planted})
				mu.Lock()
				if !visit(first+n-1, r) {
					taken.Store(count)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
}

// situations must all come up, or the checks on them have tested nothing.
var situations = []string{
	"committed write", "refused write", "write in doubt", "adopted write", "multi that met a direct write", "burst that is not read back", "append beside a multi", "conflict with a batch behind it", "key that was planned unread", "edit that lost",
	"batch that landed in part", "half-made key that went with its session", "direct write over a change that had landed without its checkpoint",
	"approved hold", "rejected hold",
	"hold: delete", "hold: join", "hold: parent", "hold: invalid-clusters", "hold: leave", "hold: union", "hold: partitions",
	"hold: retention", "TTL that harms no backlog", "hold: missing", "hold: vanished", "edit that lost to a removal",
	"hold: join-elsewhere", "key that waits under a held join", "key that is kept apart", "key that was joined again",
	"hold: revocation", "revocation under a held delete", "grant that a broker took out on its own", "topic's grant that was revoked",
	"grant that outlived another copy of its topic", "grant that went with the last copy of its topic",
	"write that a filter stopped", "local field that outlasted a peer's edit", "hold: brake",
	"key that was written in a bypass", "key that was made again in a bypass",
	"rebuild from the sidecars' memory", "hold: frozen",
	"topic that is mirrored with what it has", "copy that went with its original", "mirrored key that is held",
	"token that arrived", "token that was relayed", "token that is held", "wait that outlived a term",
	"sync that waited for a write", "sync that waited for a relay", "sync that waited for a direct write",
	"concern met by every peer", "concern met without the slowest peer", "write refused for its concern",
	"write in doubt for its concern", "peer that left the in-sync set and rejoined",
}

func TestSeedsKeepThePromises(t *testing.T) {
	if *oneSeed != 0 {
		if err := run(options{seed: *oneSeed, trace: os.Stdout}).err; err != nil {
			t.Fatal(err)
		}
		return
	}
	const maxFailures = 10
	var fired [faultKinds]int
	met := map[string]int{}
	failures := 0
	began := time.Now()
	search(*firstSeed, *seedCount, 0, func(seed uint64, r result) bool {
		for f, n := range r.fired {
			fired[f] += n
		}
		for situation, n := range r.met {
			met[situation] += n
		}
		if r.err != nil {
			failures++
			t.Errorf("%v\nreplay it with: go test ./synchronizer/sim -seed %d", r.err, seed)
		}
		if *until != "" {
			return !strings.Contains(errorText(r.err), *until)
		}
		return failures < maxFailures
	})
	if t.Failed() {
		return
	}
	t.Logf("%d seeds, %.0f a second", *seedCount, float64(*seedCount)/time.Since(began).Seconds())
	many := *seedCount >= defaultSeeds
	for f, n := range fired {
		t.Logf("%9d  %v", n, fault(f))
		if n == 0 && many {
			t.Errorf("this fault never fired: %v", fault(f))
		}
	}
	for _, situation := range slices.Sorted(maps.Keys(met)) {
		t.Logf("%9d  %s", met[situation], situation)
	}
	for _, situation := range situations {
		if met[situation] == 0 && many {
			t.Errorf("this never came up: %s", situation)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	runs := []options{{seed: catch(t, linkDropsChanges, check.Convergence), bug: linkDropsChanges}}
	for seed := range uint64(15) {
		runs = append(runs, options{seed: seed + 1})
	}
	seen := map[string]bool{}
	for _, o := range runs {
		untraced := run(o)
		var traces [2]strings.Builder
		for i := range traces {
			o.trace = &traces[i]
			if r := run(o); r.fired != untraced.fired || !maps.Equal(r.met, untraced.met) || errorText(r.err) != errorText(untraced.err) {
				t.Errorf("seed %d gave %+v, and then %+v", o.seed, untraced, r)
			}
		}
		if traces[0].String() != traces[1].String() {
			t.Errorf("seed %d gave two traces", o.seed)
		}
		if seen[traces[0].String()] {
			t.Errorf("seed %d gave the trace of another", o.seed)
		}
		seen[traces[0].String()] = true
	}
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
