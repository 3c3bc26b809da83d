package lab

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

const commandTimeout = 5 * time.Minute

// Binary returns the path of the geosync that the federation's commands run, and builds it if need be.
func (f *Federation) Binary(ctx context.Context) (string, error) { return Build(ctx, f.Flavour) }

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

func (r Result) String() string {
	return fmt.Sprintf("exit status %d\nstdout:\n%s\nstderr:\n%s", r.Status, r.Stdout, r.Stderr)
}

// Run runs a geosync command with the operator's file in GEOSYNC_CONFIG. No exit status is an error.
func (f *Federation) Run(ctx context.Context, args ...string) (Result, error) {
	return f.RunWithInput(ctx, "", args...)
}

// RunWithInput is Run with a standard input.
func (f *Federation) RunWithInput(ctx context.Context, stdin string, args ...string) (Result, error) {
	binary, err := f.Binary(ctx)
	if err != nil {
		return Result{}, err
	}
	var stdout, stderr strings.Builder
	cmd := exec.Command(binary, args...)
	cmd.Env = append(environ(), "GEOSYNC_CONFIG="+f.OperatorFile())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	status, err := runToEnd(ctx, cmd, commandTimeout)
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Status: status}, err
}
