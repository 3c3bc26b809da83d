package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"geosync/internal/display"
)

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
