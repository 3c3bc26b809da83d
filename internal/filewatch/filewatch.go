// Package filewatch hands over a file's contents when they have changed, and are whole.
package filewatch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"geosync/internal/wait"
)

const (
	pollInterval = time.Second
	// restTime covers a file that is written in several goes.
	restTime = 3 * time.Second
)

// Options name a file. It is read by that name each time, so it may be replaced, or lie behind links that are.
type Options struct {
	File  string
	Read  func(file string) ([]byte, error)
	Known []byte // what the caller has already
	// Now has the file handed over at once, changed or not.
	Now <-chan os.Signal
}

// Reading is a file's contents, or why there are none.
type Reading struct {
	Data []byte
	Err  error
}

func (r Reading) equal(other Reading) bool {
	return bytes.Equal(r.Data, other.Data) && fmt.Sprint(r.Err) == fmt.Sprint(other.Err)
}

var errCutShort = errors.New("the file has shrunk and now ends amid a line, as if its writer had failed; if it is whole, end it with a line break")

// isCutShort is a guess, since a writer that fails closes its file like any other.
func isCutShort(before, now []byte) bool {
	endsLine := func(data []byte) bool { return bytes.HasSuffix(bytes.TrimRight(data, "\x00"), []byte("\n")) }
	return len(now) < len(before) && endsLine(before) && !endsLine(now)
}

// Follow calls take with each new reading, until ctx ends. What take does
// not accept is offered again and again, since the cause may pass.
func Follow(ctx context.Context, o Options, take func(r Reading, isAsked bool) (isAccepted bool)) {
	writers := watchWriters(o.File)
	defer writers.close()
	taken, isRefused := Reading{Data: o.Known}, false
	last, since := taken, time.Now()
	for {
		isAsked := false
		select {
		case <-ctx.Done():
			return
		case <-o.Now:
			isAsked = true
		case <-time.After(wait.ToBeat(pollInterval)):
			if isStream(o.File) {
				continue
			}
		}
		var current Reading
		current.Data, current.Err = o.Read(o.File)
		isEmpty := current.Err == nil && len(current.Data) == 0 // it has been made, and nothing has been written yet
		if writers.isBusy() || isEmpty || !current.equal(last) {
			last, since = current, time.Now()
		}
		isDue := time.Since(since) >= restTime && (isRefused || !current.equal(taken))
		if !isAsked && !isDue {
			continue
		}
		if !isAsked && current.Err == nil && isCutShort(taken.Data, current.Data) {
			current = Reading{Err: errCutShort}
		}
		isRefused = !take(current, isAsked)
		since = time.Now()
		if !isRefused {
			taken = current
		}
	}
}

// isStream reports whether a file is one like a pipe, which can be read only once.
func isStream(file string) bool {
	info, err := os.Stat(file)
	return err == nil && !info.Mode().IsRegular()
}
