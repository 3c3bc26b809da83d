package probe

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/internal/pulsar/auth"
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
		err := RoundTrip(ctx, func(time.Duration, func(error)) (pulsar.Client, error) {
			return subscriber{subscribe: c.subscribe}, nil
		}, "t")
		if err == nil || err.Error() != c.want || errors.Is(err, ErrRefused) != c.refused {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestAProbeWithNoAccessIsRefusedAndNotFailed(t *testing.T) {
	cause := fmt.Errorf("%w: expired", auth.ErrDenied)
	for name, connect := range map[string]Connect{
		"no client": func(time.Duration, func(error)) (pulsar.Client, error) { return nil, cause },
		"no connection": func(_ time.Duration, denied func(error)) (pulsar.Client, error) {
			return subscriber{subscribe: func() error { denied(cause); return errors.New("connection error") }}, nil
		},
	} {
		if err := RoundTrip(t.Context(), connect, "t"); !errors.Is(err, ErrRefused) || !errors.Is(err, cause) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// recorder is a client whose producer keeps the message, and fails.
type recorder struct {
	subscriber
	sent *pulsar.ProducerMessage
}

type recording struct {
	pulsar.Producer
	into *recorder
}

func (r *recorder) CreateProducer(pulsar.ProducerOptions) (pulsar.Producer, error) {
	return recording{into: r}, nil
}

func (r recording) Send(_ context.Context, message *pulsar.ProducerMessage) (pulsar.MessageID, error) {
	r.into.sent = message
	return nil, errors.New("kept")
}

func TestAProbeHasAllOfItsTimeAndAKeyForCompaction(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	client := &recorder{subscriber: subscriber{subscribe: func() error { return nil }}}
	var given time.Duration
	err := RoundTrip(ctx, func(timeout time.Duration, _ func(error)) (pulsar.Client, error) { given = timeout; return client, nil }, "t")
	if client.sent == nil || client.sent.Key != "probe" || given < time.Hour/2 {
		t.Errorf("sent %+v with %s: %v", client.sent, given, err)
	}
}
