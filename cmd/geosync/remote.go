package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/display"
)

// remote is what a command needs to work through the sidecars.
type remote struct {
	*api.Client
	cfg     *configs.Config
	cluster configs.Cluster // of --cluster, if the command has it
	cmd     *cobra.Command
	json    bool
}

// addCluster gives a command --cluster, which withRemote resolves.
func addCluster(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("cluster", "", "the `NAME` of the cluster")
	return cmd
}

// allClusters marks a command that works on every cluster unless --cluster is given.
const allClusters = "allClusters"

func addOptionalCluster(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("cluster", "", "the `NAME` of the cluster (default all)")
	return annotate(cmd, allClusters)
}

// withRemote makes a command's RunE. The timeout is for each call to a sidecar,
// unless --timeout replaces it.
func (g *globals) withRemote(timeout time.Duration, run func(r remote, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) (err error) {
		r := remote{cmd: cmd, json: g.json()}
		r.cfg, r.Client, err = g.connect(cmd)
		if err != nil {
			return err
		}
		defer r.Close()
		if flag := cmd.Flags().Lookup("cluster"); flag != nil && flag.Value.Type() == "string" && (flag.Changed || cmd.Annotations[allClusters] == "") {
			r.cluster, err = findCluster(r.cfg, flag.Value.String())
			if err != nil {
				return err
			}
		}
		r.Timeout = cmp.Or(g.timeout, timeout)
		return run(r, args)
	}
}

// callLeader uses a route of the leader of --cluster.
func callLeader[In, Out any](r remote, route api.Route[In, Out], in In) (out Out, err error) {
	return api.CallLeader(r.cmd.Context(), r.Client, new(api.Leaders), r.cluster, route, in)
}

// callAny uses a route of the leader of --cluster or, with none, of another sidecar.
func callAny[In, Out any](r remote, route api.Route[In, Out], in In) (out Out, err error) {
	up, err := r.Sidecars(r.cmd.Context(), r.cluster)
	if err != nil {
		return out, err
	}
	return api.Call(r.cmd.Context(), r.Client, up[0].API, route, in)
}

// print writes a result as JSON, or else as this text.
func (r remote) print(document any, text string) error {
	return printResult(r.cmd.OutOrStdout(), r.json, document, text)
}

// printVerdict is print, and then ends the command with exit status 1 unless it passed.
func (r remote) printVerdict(document any, text string, passed bool) error {
	if err := r.print(document, text); err != nil {
		return err
	}
	if !passed {
		return errReported
	}
	return nil
}

// progress tells a person at a terminal what takes the time.
func (r remote) progress(format string, args ...any) {
	if isTerminal(r.cmd.ErrOrStderr()) {
		fmt.Fprintln(r.cmd.ErrOrStderr(), display.Printable(fmt.Sprintf(format, args...)))
	}
}
