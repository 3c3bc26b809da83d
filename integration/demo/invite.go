package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"geosync/integration/internal/lab"
)

// invite prints the addresses, and commands that work in any shell and directory.
func invite(ctx context.Context, f *lab.Federation) error {
	binary, err := f.Binary(ctx)
	if err != nil {
		return err
	}
	fmt.Println("\nThe clusters stay up.")
	for _, c := range f.Clusters {
		fmt.Printf("  %s  admin %s  clients %s  sidecar %s\n", c.Name, c.AdminURL(), c.ServiceURL(), c.Sidecars[0].API.URL)
	}
	east, west := f.Cluster("east"), f.Cluster("west")
	report := filepath.Join(filepath.Dir(f.OperatorFile()), "drill.html")
	// A proxy in the environment could not reach this machine's loopback.
	const curl = "curl -sS --noproxy '*'"
	fmt.Printf(`
In another terminal, set a limit on east, read it on west, and look at the sidecars:

  %[1]s -H 'Content-Type: application/json' -d 25 %[2]s/admin/v2/%[4]s
  %[1]s -w '\n' %[3]s/admin/v2/%[4]s
  %[5]s status --config %[6]s
  %[1]s %[7]s/metrics | grep '^geosync_link'

Or rehearse a disaster: a drill fails over from east to west and back, and writes a page to open in a browser.

  %[5]s drill --from east --to west --rto 30s --rpo 5s --report %[8]s --config %[6]s

Press Ctrl-C to stop.
`, curl, east.AdminURL(), west.AdminURL(), namespace+"/maxProducersPerTopic", quote(binary), quote(f.OperatorFile()), west.Sidecars[0].API.URL, quote(report))
	return nil
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
