package wait

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// minGrace is the least that Answering waits for the other hosts once one has answered.
const minGrace = 100 * time.Millisecond

// Answering asks all hosts at once, and returns those that answer about as soon as the first,
// in their order. So a host that is off costs no timeout, however far away the others are.
// With no answer, the error names each host.
func Answering(ctx context.Context, hosts []string, ask func(ctx context.Context, host string) error) ([]string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		index int
		err   error
	}
	answers := make(chan answer, len(hosts))
	errs := make([]error, len(hosts))
	for i, host := range hosts {
		errs[i] = errors.New("no answer in time")
		go func() { answers <- answer{i, ask(ctx, host)} }()
	}
	began := time.Now()
	for waiting := len(hosts); waiting > 0 && ctx.Err() == nil; waiting-- {
		select {
		case a := <-answers:
			if a.err == nil && !slices.Contains(errs, nil) {
				time.AfterFunc(max(time.Since(began), minGrace), cancel)
			}
			errs[a.index] = a.err
		case <-ctx.Done():
		}
	}
	var answering []string
	failure := errors.New("no host answers")
	for i, host := range hosts {
		if errs[i] == nil {
			answering = append(answering, host)
		} else {
			failure = fmt.Errorf("%w; %s: %w", failure, host, errs[i])
		}
	}
	if len(answering) == 0 {
		return nil, failure
	}
	return answering, nil
}
