package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"geosync/integration/internal/lab"
	"geosync/internal/wait"
)

const (
	mebibyte = 1 << 20
	// clockTick is the unit of CPU time in /proc, on every Linux that Go supports.
	clockTick = 10 * time.Millisecond
)

// numberAfter returns the number that follows a pattern at the start of a line.
func numberAfter(text []byte, pattern string) (float64, error) {
	match := regexp.MustCompile(`(?m)^` + pattern + `\s+([0-9][0-9.e+]*)`).FindSubmatch(text)
	if match == nil {
		return 0, fmt.Errorf("no line matches %q in %.200q", pattern, text)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

// procMiB reads a field that /proc gives in KiB.
func procMiB(file, field string) (float64, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return 0, err
	}
	kib, err := numberAfter(text, field+":")
	return kib / 1024, err
}

func hardware() (string, error) {
	memory, err := procMiB("/proc/meminfo", "MemTotal")
	model := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo") // not every processor gives its name
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); match != nil {
		model = string(match[1])
	}
	return fmt.Sprintf("One machine runs every cluster and client: %d cores (%s), %.0f GiB of memory, Linux, %s.",
		runtime.NumCPU(), model, memory/1024, runtime.Version()), err
}

// residentMiB returns a process's resident set, and the largest that it has had.
func residentMiB(p *lab.Process) ([]float64, error) {
	file := fmt.Sprintf("/proc/%d/status", p.PID())
	now, err := procMiB(file, "VmRSS")
	peak, peakErr := procMiB(file, "VmHWM")
	return []float64{now, peak}, errors.Join(err, peakErr)
}

// liveHeapMiB asks a JVM for a histogram, which counts what a full collection leaves.
func liveHeapMiB(ctx context.Context, p *lab.Process) (float64, error) {
	java, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", p.PID()))
	if err != nil {
		return 0, err
	}
	// A headless runtime has jcmd's module, but not the command.
	out, err := exec.CommandContext(ctx, java, "-m", "jdk.jcmd/sun.tools.jcmd.JCmd", strconv.Itoa(p.PID()), "GC.class_histogram").CombinedOutput()
	if err != nil {
		return 0, fmt.Errorf("the module jdk.jcmd, which every JDK has, cannot measure %s: %w: %.300s", p.Name, err, out)
	}
	bytes, err := numberAfter(out, `Total\s+\d+`)
	return bytes / mebibyte, err
}

// cpuTime is what the processes have used so far. One that is not running adds nothing.
func cpuTime(processes ...*lab.Process) (total time.Duration) {
	for _, p := range processes {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.PID())); err == nil && p.Running() {
			total += parseCPUTime(string(stat))
		}
	}
	return total
}

// runTime is cpuTime to the nanosecond, for a process whose threads do not end.
func runTime(p *lab.Process) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID())) // the pattern is sound
	for _, thread := range threads {
		stat, _ := os.ReadFile(thread)
		var ran time.Duration
		_, _ = fmt.Sscan(string(stat), &ran) // a thread that has gone adds nothing
		total += ran
	}
	return total
}

// parseCPUTime adds utime and stime. The name before them may hold any character.
func parseCPUTime(stat string) time.Duration {
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	user, _ := strconv.Atoi(fields[11]) // the kernel writes numbers
	system, _ := strconv.Atoi(fields[12])
	return time.Duration(user+system) * clockTick
}

// awaitQuiet reports whether, within limit, the processes came to use less than this many cores for a window.
func awaitQuiet(ctx context.Context, processes []*lab.Process, cores float64, window, limit time.Duration) bool {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); {
		before := cpuTime(processes...)
		if !wait.Sleep(ctx, window) {
			return false
		}
		if (cpuTime(processes...) - before).Seconds() < cores*window.Seconds() {
			return true
		}
	}
	return false
}
