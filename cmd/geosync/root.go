package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"geosync/configs"
	"geosync/internal/display"
)

// globals holds the flags that every command takes.
type globals struct {
	config  string
	api     string
	output  string
	timeout time.Duration // 0 leaves it to the command
	// started is set once the command line is accepted. Cobra's own errors
	// have no type, but all come before that.
	started bool
}

// execute runs a command line and returns its exit status.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	g := &globals{}
	root := newRootCommand(g)
	root.SetArgs(append([]string{}, args...)) // cobra takes nil to mean os.Args
	root.SetOut(stdout)
	root.SetErr(stderr)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitOK
	}
	if !g.started {
		err = usageErrorf("%w; see `%s --help`", err, cmd.CommandPath())
	}
	printError(err, asksForJSON(args), stdout, stderr)
	return exitStatus(err)
}

func newRootCommand(g *globals) *cobra.Command {
	root := &cobra.Command{
		Use:   "geosync",
		Short: "Replicate Apache Pulsar's configuration store between clusters",
		Long: `geosync replicates Apache Pulsar's configuration store between clusters.

Exit status: 0 done or healthy; 1 failed, or the check found something;
2 wrong usage or configuration.

Commands show sidecars the token in GEOSYNC_TOKEN, or the certificate in
GEOSYNC_CERT_FILE and GEOSYNC_KEY_FILE, or else the token in operatorTokenFile.
GEOSYNC_CA_FILE verifies the sidecars for which no file has a caFile, as with --api.

--timeout defaults to 5s for status; 15s for doctor; 30s for init, get, put,
delete, sync, bypass, pause and resume; 1m for verify and drill; 10m for migrate;
15m for backup, restore, plan, changes, revert, split, retire and log rebuild;
30m for log compact; and otherwise 2m.`,
		Example: `  export GEOSYNC_CONFIG=geosync.yaml
  geosync check
  geosync run --cluster east
  geosync status`,
		Args:              knownCommand,
		PersistentPreRunE: g.accept,
		RunE:              func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.AddCommand(
		direct(newInitCommand(g)),
		direct(newRunCommand(g)),
		direct(newCheckCommand(g)),
		direct(newPlanCommand(g)),
		newStatusCommand(g),
		newDoctorCommand(g),
		newVerifyCommand(g),
		newHoldsCommand(g),
		newConflictsCommand(g),
		newGetCommand(g),
		newPutCommand(g),
		newDeleteCommand(g),
		newHistoryCommand(g),
		newChangesCommand(g),
		newRevertCommand(g),
		newSyncCommand(g),
		newLogCommand(g),
		newBackupCommand(g),
		newRestoreCommand(g),
		newBypassCommand(g),
		newPauseCommand(g),
		newResumeCommand(g),
		newFailoverCommand(g),
		newMigrateCommand(g),
		direct(newSplitCommand(g)),
		newRetireCommand(g),
		newGrantCommand(g),
		newDrillCommand(g),
		newVersionCommand(g),
		newCompletionCommand(),
	)
	flags := root.PersistentFlags()
	flags.StringVar(&g.config, "config", "", "the configuration `FILE` (default $GEOSYNC_CONFIG)")
	flags.StringVar(&g.api, "api", "", "work through the sidecars at this one `URL`, with no file (default $GEOSYNC_API)")
	flags.StringVar(&g.output, "output", "text", "the output `FORMAT`: text or json")
	flags.DurationVar(&g.timeout, "timeout", 0, "the longest wait for sidecars, as a `DURATION` like 10s (default set by the command)")
	// This fails only for a flag that does not exist.
	_ = root.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	root.SetHelpCommand(newHelpCommand())
	root.SetUsageTemplate(usageTemplate)
	return root
}

// accept finishes the checks of the command line.
func (g *globals) accept(cmd *cobra.Command, _ []string) error {
	// Cobra would check these after this hook, too late to count as usage.
	if err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	g.started = true
	if cmd.Annotations[takesEnvironment] != "" {
		if err := setFromEnvironment(cmd.Flags()); err != nil {
			return err
		}
	}
	if cmd.Flags().Changed("api") && cmd.Annotations[isDirect] != "" {
		return usageErrorf("%s does not work through the sidecars, so it takes no --api", cmd.Name())
	}
	if cmd.Flags().Changed("api") && (g.api == "" || g.config != "") {
		return usageErrorf("give either --api URL or --config FILE")
	}
	if g.output != "text" && g.output != "json" {
		return usageErrorf("unknown --output %q; use text or json", g.output)
	}
	if cmd.Flags().Changed("timeout") && g.timeout <= 0 {
		return usageErrorf("--timeout %s is not positive; write it like --timeout 10s", g.timeout)
	}
	return nil
}

func (g *globals) json() bool { return g.output == "json" }

func (g *globals) configFile() string { return cmp.Or(g.config, os.Getenv("GEOSYNC_CONFIG")) }

// loadConfig also returns the file's bytes. It fails with exit status 2.
func (g *globals) loadConfig() (*configs.Config, []byte, error) {
	if g.configFile() == "" {
		return nil, nil, usageErrorf("no configuration file; give --config FILE or set GEOSYNC_CONFIG")
	}
	source, err := configs.Read(g.configFile())
	if err != nil {
		return nil, nil, err
	}
	cfg, err := configs.Parse(g.configFile(), source)
	return cfg, source, err
}

// findEnds resolves --from and --to, and fails with exit status 2.
func findEnds(cfg *configs.Config, from, to string) (source, target configs.Cluster, err error) {
	switch {
	case from == "":
		return source, target, usageErrorf("--from is required; %s", display.Suggest("", cfg.Names()))
	case to == "":
		return source, target, usageErrorf("--to is required; %s", display.Suggest("", cfg.Names()))
	case from == to:
		return source, target, usageErrorf("--from and --to are both %s; name two clusters", from)
	}
	source, err = findCluster(cfg, from)
	if err == nil {
		target, err = findCluster(cfg, to)
	}
	return source, target, err
}

// findCluster resolves the value of --cluster, and fails with exit status 2.
func findCluster(cfg *configs.Config, name string) (configs.Cluster, error) {
	if name == "" {
		return configs.Cluster{}, usageErrorf("--cluster is required; %s", display.Suggest("", cfg.Names()))
	}
	c, ok := cfg.Cluster(name)
	if !ok {
		return configs.Cluster{}, usageErrorf("unknown cluster %q; %s", name, display.Suggest(name, cfg.Names()))
	}
	return c, nil
}

// newParentCommand returns a command that only holds others.
func newParentCommand(name, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Example: example, Args: knownCommand,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return usageErrorf("%s needs a command; see `%s --help`", name, cmd.CommandPath())
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}
