// Package contract states the promises of wal.Log and store.Store as test
// suites, which every implementation, real or simulated, has to pass.
package contract

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"
)

const (
	// patience bounds a whole case, so that a hang fails it.
	patience = time.Minute
	// moment is how long a call that must not return is given to return.
	moment = 200 * time.Millisecond
)

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("%s: got the error %v, want %v", what, err, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}
