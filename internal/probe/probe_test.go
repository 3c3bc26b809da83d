package probe

import (
	"context"
	"errors"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

// subscriber is a client that gets no further than its first call.
type subscriber struct {
	pulsar.Client
	subscribe func() error
}

func (s subscriber) Subscribe(pulsar.ConsumerOptions) (pulsar.Consumer, error) {
	return nil, s.subscribe()
}
func (subscriber) Close() {}

func TestAFailureNamesItsStepAndARefusalIsNone(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for _, c := range []struct {
		subscribe func() error
		want      string
		refused   bool
	}{
		{func() error { return errors.New("connection error") }, "subscribe: connection error", false},
		{func() error { return errors.New("server error: TopicNotFound") }, "the broker refuses the probe: server error: TopicNotFound", true},
		{func() error { cancel(); <-t.Context().Done(); return errors.New("late") }, "subscribe: no answer in time", false},
	} {
		err := RoundTrip(ctx, func() (pulsar.Client, error) { return subscriber{subscribe: c.subscribe}, nil }, "t")
		if err == nil || err.Error() != c.want || errors.Is(err, ErrRefused) != c.refused {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
