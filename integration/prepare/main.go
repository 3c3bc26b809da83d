// Command prepare fetches the Pulsar that PULSAR_VERSION names, or the default one,
// and makes the class archive that speeds up its boots. Both are cached.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"geosync/integration/internal/lab"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := lab.Prepare(ctx, "")
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
