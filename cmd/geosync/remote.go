package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"strings"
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

// consent is the flags of a command that can destroy something.
type consent struct{ dryRun, yes bool }

func (c *consent) addTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "show what would be done, and do nothing")
	cmd.Flags().BoolVar(&c.yes, "yes", false, "do not ask first")
	return cmd
}

// ask shows a plan, and returns whether to carry it out. With JSON output the
// plan goes to standard error, and only if there is a question.
func (c consent) ask(r remote, plan, question string) (bool, error) {
	if !r.json {
		fmt.Fprint(r.cmd.OutOrStdout(), plan)
	}
	if c.dryRun || c.yes {
		return !c.dryRun, nil
	}
	if r.json {
		fmt.Fprint(r.cmd.ErrOrStderr(), plan)
	}
	fmt.Fprint(r.cmd.ErrOrStderr(), display.Printable(question)+" [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(r.cmd.InOrStdin()).ReadString('\n') // no input is no answer
		answers <- line
	}()
	select {
	case <-r.cmd.Context().Done():
		return false, errors.New("interrupted; nothing was changed")
	case line := <-answers:
		switch answer := strings.ToLower(strings.TrimSpace(line)); {
		case answer == "y" || answer == "yes":
			return true, nil
		case line == "":
			fmt.Fprintln(r.cmd.ErrOrStderr())
			return false, usageErrorf("nobody answered, so nothing was changed; give --yes or --dry-run")
		default:
			return false, errors.New("nothing was changed")
		}
	}
}

// group returns a command that only holds others.
func group(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Example: example, Args: knownCommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageErrorf("%s needs a command; see `%s --help`", name, cmd.CommandPath())
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// oneArgument checks that a command got the one argument that its usage names.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("%s takes one %s", cmd.Name(), what)
		}
		return nil
	}
}
