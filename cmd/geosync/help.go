package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"geosync/internal/display"
)

// usageTemplate differs from cobra's in ending with the examples.
const usageTemplate = `Usage:
{{- if ne .Use .Name}}
  {{.UseLine}}{{end}}
{{- if .HasAvailableSubCommands}}
  {{.CommandPath}} COMMAND [flags]{{else if eq .Use .Name}}
  {{.UseLine}}{{end}}
{{- if .HasAvailableSubCommands}}

Commands:{{range .Commands}}{{if .IsAvailableCommand}}
  {{rpad .Name .NamePadding}} {{.Short}}{{end}}{{end}}{{end}}
{{- if .HasAvailableLocalFlags}}

Flags:
{{.LocalFlags.FlagUsages | trimTrailingWhitespaces}}{{end}}
{{- if .HasAvailableInheritedFlags}}

Global flags:
{{.InheritedFlags.FlagUsages | trimTrailingWhitespaces}}{{end}}

Examples:
{{.Example}}
`

// newHelpCommand replaces cobra's, which exits 0 for an unknown command.
func newHelpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Show a command's help",
		Example: "  geosync help status",
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err == nil && topic.HasSubCommands() {
				err = knownCommand(topic, rest)
			}
			if err != nil {
				return usageErrorf("%w", err)
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

// knownCommand checks the arguments of a command that only groups others.
// Any that are left name none of them.
func knownCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range cmd.Commands() {
		if sub.IsAvailableCommand() {
			names = append(names, sub.Name())
		}
	}
	return fmt.Errorf("unknown command %q (%s)", args[0], display.Suggest(args[0], names))
}

// noArguments is cobra.NoArgs with a message that fits a command with no subcommands.
func noArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case strings.HasSuffix(args[0], ".yaml") || strings.HasSuffix(args[0], ".yml"):
		return fmt.Errorf("%s takes no arguments (did you mean --config %s?)", cmd.Name(), args[0])
	}
	return fmt.Errorf("%s takes no arguments, but got %q", cmd.Name(), args[0])
}
