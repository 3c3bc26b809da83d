package main

import (
	"strings"

	"github.com/spf13/cobra"

	"geosync/internal/display"
)

// newCompletionCommand replaces cobra's, which exits 0 for an unknown shell.
func newCompletionCommand() *cobra.Command {
	shells := []string{"bash", "zsh", "fish", "powershell"}
	return &cobra.Command{
		Use:   "completion " + strings.Join(shells, "|"),
		Short: "Print a shell's completion script",
		Example: `  source <(geosync completion bash)
  geosync completion fish > ~/.config/fish/completions/geosync.fish`,
		ValidArgs: shells,
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			out := cmd.OutOrStdout()
			switch shell := strings.Join(args, " "); shell {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(out)
			default:
				return usageErrorf("completion needs the name of one shell; %s", display.Suggest(shell, shells))
			}
		},
	}
}
