package main

import (
	"errors"
	"fmt"
	"io"

	"geosync/configs"
	"geosync/internal/display"
)

const (
	exitOK     = 0
	exitFailed = 1
	exitUsage  = 2
)

// errReported ends a command with exit status 1 when its output already says why.
var errReported = errors.New("the check found something")

// usageError ends a command with exit status 2.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

func exitStatus(err error) int {
	if errors.As(err, new(usageError)) || errors.As(err, new(configs.Problems)) {
		return exitUsage
	}
	return exitFailed
}

// printError tells people on standard error, and scripts on standard output.
func printError(err error, asJSON bool, stdout, stderr io.Writer) {
	if errors.Is(err, errReported) {
		return
	}
	text := "geosync: " + display.Printable(err.Error())
	problems, ok := errors.AsType[configs.Problems](err)
	if ok {
		text = problems.Error() // bare "file:line:" lines, which editors can follow
	}
	fmt.Fprintln(stderr, text)
	if asJSON {
		// There is nowhere left to report a failure of this write.
		_ = printJSON(stdout, struct {
			Error    string           `json:"error"`
			Problems configs.Problems `json:"problems,omitempty"`
		}{err.Error(), problems})
	}
}

// asksForJSON reads the raw arguments, since parsing stops at the first bad flag.
func asksForJSON(args []string) bool {
	format := ""
	for i, arg := range args {
		switch {
		case arg == "--":
			return format == "json"
		case arg == "--output" && i+1 < len(args):
			format = args[i+1]
		case arg == "--output=json", arg == "--output=text":
			format = arg[len("--output="):]
		}
	}
	return format == "json"
}
