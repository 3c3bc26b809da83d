package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"
)

const stopTimeout = 30 * time.Second

// Process is a program that can be run again and again, with the same data, ports and log.
type Process struct {
	Name string

	lab     *Lab
	command func() (*exec.Cmd, error) // called for every start, so that settings can change between runs

	mu      sync.Mutex
	run     *run // the latest; nil before the first start
	frozen  bool
	retired bool
}

// NewProcess returns a process that is not yet running. Its name, unique in the lab, names its log.
func (l *Lab) NewProcess(name string, command func() (*exec.Cmd, error)) *Process {
	p := &Process{Name: name, lab: l, command: command}
	l.mu.Lock()
	l.processes = append(l.processes, p)
	l.mu.Unlock()
	l.own(func() {
		p.mu.Lock()
		p.retired = true
		p.mu.Unlock()
		p.Kill()
	})
	return p
}

// Start runs the process and does not wait for it to be ready.
func (p *Process) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.retired {
		return errClosed
	}
	if p.run.alive() {
		return fmt.Errorf("%s is already running", p.Name)
	}
	cmd, err := p.command()
	if err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	log, err := os.OpenFile(p.LogFile(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	r, err := spawn(cmd, p.lab.Lifetime)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.Name, err)
	}
	p.run, p.frozen = r, false
	return nil
}

func (p *Process) latest() *run {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run
}

// Running reports whether the process has started and not exited. A frozen process is running.
func (p *Process) Running() bool { return p.latest().alive() }

// PID is the id of the latest run, or 0 before the first.
func (p *Process) PID() int {
	if r := p.latest(); r != nil {
		return r.process.Pid
	}
	return 0
}

// Stop sends SIGTERM and waits for the exit. A process that takes too long is killed, and that is an error.
func (p *Process) Stop() error {
	r := p.latest()
	if !r.alive() {
		return nil
	}
	// Signals fail only if it has just exited. SIGCONT lets a frozen process see the other.
	_ = r.process.Signal(syscall.SIGTERM)
	_ = r.process.Signal(syscall.SIGCONT)
	select {
	case <-r.done:
		return nil
	case <-time.After(stopTimeout):
		p.Kill()
		return fmt.Errorf("%s was killed after it ignored SIGTERM for %s", p.Name, stopTimeout)
	}
}

// Kill sends SIGKILL, if the process is running, and waits for the exit.
func (p *Process) Kill() {
	if r := p.latest(); r.alive() {
		_ = r.process.Kill() // fails only if it has just exited
		<-r.done
	}
}

// Freeze pauses the process. Its connections stay open and go silent.
func (p *Process) Freeze() error {
	if err := p.setFrozen(true, syscall.SIGSTOP); err != nil {
		return err
	}
	return awaitFrozen(p.PID())
}

// Thaw lets a frozen process go on.
func (p *Process) Thaw() error { return p.setFrozen(false, syscall.SIGCONT) }

func (p *Process) setFrozen(frozen bool, signal os.Signal) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.run.alive() {
		return fmt.Errorf("%s is not running", p.Name)
	}
	p.frozen = frozen
	return p.run.process.Signal(signal)
}

// responsive reports whether the process is running and not frozen.
func (p *Process) responsive() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.run.alive() && !p.frozen
}

// Wait returns the exit status of the latest run, which is -1 if a signal ended it.
func (p *Process) Wait(ctx context.Context) (int, error) {
	r := p.latest()
	if r == nil {
		return 0, fmt.Errorf("%s was never started", p.Name)
	}
	select {
	case <-r.done:
		return r.status, nil
	case <-ctx.Done():
		return 0, fmt.Errorf("waiting for %s to exit: %w", p.Name, ctx.Err())
	}
}

// waitReady polls ready, and gives up at once if the process exits.
func (p *Process) waitReady(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		status, err := p.Wait(ctx)
		if err == nil {
			err = fmt.Errorf("it exited with status %d", status)
		}
		cancel(err)
	}()
	if err := await(ctx, bootTimeout, p.Name, ready); err != nil {
		return fmt.Errorf("%w\n%s", err, p.Tail())
	}
	return nil
}

// LogFile is where the output of all runs goes.
func (p *Process) LogFile() string { return filepath.Join(p.lab.dir, "logs", p.Name+".log") }

// Log returns the output of all runs so far.
func (p *Process) Log() string {
	log, _ := os.ReadFile(p.LogFile()) // there is none before the first start
	return string(log)
}

// Tail returns the last lines of the log, without the stack frames that would crowd out a JVM's messages.
func (p *Process) Tail() string {
	var lines []string
	for line := range strings.Lines(p.Log()) {
		if !strings.HasPrefix(line, "\tat ") {
			lines = append(lines, line)
		}
	}
	return strings.TrimSpace(strings.Join(lines[max(0, len(lines)-tailLines):], ""))
}
