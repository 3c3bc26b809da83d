package main

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	forwardIfAsked()
	os.Exit(m.Run())
}

func TestWrongOptionsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-only admin,speed": `unknown part "speed"`,
		"-repeats 0":        "-repeats must be at least 1",
		"-idle 0s":          "-idle must be above zero",
		"admin":             `unexpected argument "admin"`,
	} {
		var stderr strings.Builder
		if _, err := parseOptions(strings.Fields(args), &stderr); err == nil || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: got %v and %q, want %q", args, err, stderr.String(), want)
		}
	}
}

func TestReadingTheMachine(t *testing.T) {
	if got := parseCPUTime("7 (a) b) S 1 7 7 0 -1 4194560 900 0 0 0 120 30 5 6 20 0"); got != 1500*time.Millisecond {
		t.Errorf("the CPU time is %v", got)
	}
	const text = "# HELP at 1\nat_most 2\nat 1.5e+09\nTotal     310   24680\n"
	for pattern, want := range map[string]float64{"at": 1.5e9, `Total\s+\d+`: 24680} {
		if got, err := numberAfter([]byte(text), pattern); got != want || err != nil {
			t.Errorf("%s: got %v, %v", pattern, got, err)
		}
	}
	if got, err := numberAfter([]byte(text), "absent"); err == nil {
		t.Errorf("got %v for a missing line", got)
	}
}
