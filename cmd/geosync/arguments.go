package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"geosync/internal/display"
	"geosync/internal/ops/holds"
)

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

// oneArgument checks that a command got the one argument that its usage names.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return fmt.Errorf("%s takes one %s", cmd.Name(), what)
		}
		return nil
	}
}

const patternHelp = `A PATTERN is a KEY, which chooses that key alone, or a glob such as 'acme/*',
which also chooses all under what it matches. '*' chooses every key.`

func optionalPattern(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case len(args) > 1 && cmd.HasSubCommands():
		return knownCommand(cmd, args)
	default:
		return oneArgument("PATTERN at most; quote a glob")(cmd, args)
	}
}

func query(args []string) holds.Query {
	if len(args) == 0 {
		return holds.Query{}
	}
	return holds.Query{Pattern: args[0]}
}

func chosenBy(args []string) string {
	if len(args) == 0 {
		return ""
	}
	if !strings.ContainsAny(args[0], "*?[:") && !strings.HasPrefix(args[0], "/") {
		glob := args[0] + "*"
		if !strings.Contains(args[0], "/") {
			glob = args[0] + "/*"
		}
		return fmt.Sprintf(" for %q itself (%q chooses the keys under it)", args[0], glob)
	}
	return fmt.Sprintf(" for %q", args[0])
}
