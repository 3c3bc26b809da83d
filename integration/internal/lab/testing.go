package lab

import (
	"context"
	"os"
	"testing"
	"time"
)

// ForTest returns a lab that ends with the test. If the test fails, the end of every log
// is shown and the lab's directory is kept.
func ForTest(t testing.TB) *Lab {
	t.Helper()
	dir, err := os.MkdirTemp("", "geosync-lab-")
	Must(t, err)
	l, err := New(dir)
	Must(t, err)
	t.Cleanup(func() {
		l.Close()
		if t.Failed() {
			t.Logf("the lab is kept in %s\n%s", dir, l.Tails())
			return
		}
		Must(t, os.RemoveAll(dir))
	})
	return l
}

// Must ends the test if err is not nil.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually ends the test unless check returns nil within timeout.
func Eventually(t testing.TB, timeout time.Duration, what string, check func() error) {
	t.Helper()
	Must(t, await(context.Background(), timeout, what, func(context.Context) error { return check() }))
}
