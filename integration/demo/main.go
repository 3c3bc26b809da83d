// Command demo runs two real Pulsar clusters with geosync between them, and
// shows changes crossing a link that is cut and healed. Start it with `make demo`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"geosync/integration/internal/lab"
)

// maxStay ends a demo that was forgotten.
const maxStay = 12 * time.Hour

func main() {
	stay := flag.Bool("stay", isTerminal(os.Stdout), "keep the clusters up afterwards, which is the default on a terminal")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	// A closed pipe, as in `make demo | head`, must not skip the clean-up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, *stay)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, stay bool) (err error) {
	dir, err := os.MkdirTemp("", "geosync-demo-")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && ctx.Err() == nil {
			err = fmt.Errorf("%w; the logs are kept in %s", err, dir)
		} else {
			err = errors.Join(err, os.RemoveAll(dir))
		}
	}()
	l, err := lab.New(dir)
	if err != nil {
		return err
	}
	defer l.Close()
	l.Lifetime = maxStay + time.Hour

	f, err := start(ctx, l)
	if err == nil {
		err = tell(ctx, f)
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		fmt.Fprint(os.Stderr, l.Tails())
		return err
	case stay:
		if err := invite(ctx, f); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(maxStay):
		}
	default:
		fmt.Println("\nOn a terminal, the clusters would now stay up for you to try, with a disaster-recovery drill.")
	}
	fmt.Println("\nStopping both clusters and removing their data.")
	return nil
}

func start(ctx context.Context, l *lab.Lab) (*lab.Federation, error) {
	fmt.Println("Starting east and west, each with ZooKeeper, a Pulsar broker and a geosync sidecar.")
	fmt.Println("The first run fetches Pulsar through Maven, which can take a few minutes.")
	began := time.Now()
	f, err := l.StartFederation(ctx, lab.FederationOptions{Links: []string{"east <-> west"}, ExtraConfig: "mirror: [{namespaces: [acme/billing]}]"})
	if err != nil {
		return nil, err
	}
	if err := f.RegisterClusters(ctx); err != nil {
		return nil, err
	}
	fmt.Printf("Pulsar %s is up on both after %v.\n", f.Clusters[0].Release, time.Since(began).Round(time.Second))
	return f, nil
}

func isTerminal(file *os.File) bool {
	info, err := file.Stat()
	null, _ := os.Stat(os.DevNull) // a character device too
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && !os.SameFile(info, null)
}
