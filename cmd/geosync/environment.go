package main

import (
	"os"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// takesEnvironment marks a command whose flags can all be given as variables.
const takesEnvironment = "takesEnvironment"

// setFromEnvironment gives --log-level the value of GEOSYNC_LOG_LEVEL, and so on, unless the command line has.
func setFromEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		variable := "GEOSYNC_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		value := strings.TrimSpace(os.Getenv(variable))
		if err != nil || value == "" || flag.Changed || flag.Name == "api" || flag.Name == "help" {
			return
		}
		if wrong := flag.Value.Set(value); wrong != nil {
			err = usageErrorf("%s is %q: %w", variable, value, wrong)
		}
	})
	return err
}

var lastNumber = regexp.MustCompile(`\d+$`)

// parseReplica takes auto for the number that ends the first label of a host's name.
func parseReplica(text, host string) (int, error) {
	if text != "auto" {
		replica, err := strconv.Atoi(text)
		if err != nil {
			return 0, usageErrorf("--replica %q is neither a number nor auto", text)
		}
		return replica, nil
	}
	label, _, _ := strings.Cut(host, ".")
	replica, err := strconv.Atoi(lastNumber.FindString(label))
	if err != nil {
		return 0, usageErrorf("--replica auto needs a host whose name ends in its place, like geosync-1, and this is %q", host)
	}
	return replica, nil
}
