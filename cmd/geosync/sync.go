package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"geosync/internal/api"
	"geosync/internal/display"
	"geosync/internal/ops/syncs"
	"geosync/synchronizer/causal"
)

const (
	syncTimeout = 30 * time.Second
	// syncAnswerTime lets a sidecar that has waited in vain say for what.
	syncAnswerTime = 5 * time.Second
)

func newSyncCommand(g *globals) *cobra.Command {
	return addToken(addCluster(&cobra.Command{
		Use:   "sync --cluster C",
		Short: "Wait until a cluster has what its sources have",
		Long: `Wait until a cluster has applied everything that its sources had when the command
began, relayed changes too. With --token, wait for that one write.

Its error starts with one of these, if it applies:

  held:          the token's write has arrived, and a change of its key is held
  filtered out:  no links carry the token's key to this cluster
  timed out:     --timeout (30s by default) has passed; it names the link that lags`,
		Example: `  pulsar-admin --admin-url http://east.example:8080 namespaces create acme/orders
  geosync sync --cluster west

  token=$(geosync put acme/orders --cluster east --file orders.json --yes --output json | jq -r .token)
  geosync sync --cluster west --token "$token"`,
		Args: noArguments,
		RunE: g.withRemote(syncTimeout, func(r remote, _ []string) error {
			request, err := syncRequest(r)
			if err != nil {
				return err
			}
			synced, err := callWaiting(r, syncs.SyncRoute, request)
			if err != nil {
				return err
			}
			what := "everything that its sources had"
			if synced.Key != "" {
				what = "the write of " + display.Printable(synced.Key)
			}
			text := fmt.Sprintf("%s has %s (waited %v).\n",
				r.cluster.Name, what, time.Duration(synced.Seconds*float64(time.Second)).Round(time.Millisecond))
			if synced.Key == "" && synced.Holds > 0 {
				text += fmt.Sprintf("Held changes do not show there; `geosync holds --cluster %s` lists %d.\n",
					r.cluster.Name, synced.Holds)
			}
			return r.print(synced, text)
		}),
	}))
}

func addToken(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("token", "", "wait for the write that returned this `TOKEN`")
	return cmd
}

// syncRequest reads --token, and leaves the waiting of --timeout to the sidecar.
func syncRequest(r remote) (syncs.Sync, error) {
	request := syncs.Sync{TimeoutSeconds: r.Timeout.Seconds()}
	if flag := r.cmd.Flags().Lookup("token"); flag.Changed {
		request.Token = new(flag.Value.String())
		if _, err := causal.ParseToken(*request.Token); err != nil {
			return request, usageError{err}
		}
	}
	if r.Timeout > causal.MaxLimit {
		return request, usageErrorf("--timeout %v is longer than the %v that a sidecar waits", r.Timeout, causal.MaxLimit)
	}
	return request, nil
}

// callWaiting is callAny for a request with a syncRequest in it.
func callWaiting[In, Out any](r remote, route api.Route[In, Out], in In) (out Out, err error) {
	up, err := r.Sidecars(r.cmd.Context(), r.cluster)
	if err != nil {
		return out, err
	}
	patient := *r.Client
	patient.Timeout += syncAnswerTime
	r.progress("Waiting for %s...", r.cluster.Name)
	return api.Call(r.cmd.Context(), &patient, up[0].API, route, in)
}
