// Package probe tries a Pulsar cluster as its clients would.
package probe

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/internal/pulsar/auth"
)

// messageKey lets compaction, which some brokers spare messages with no key, drop all probes but the last.
const messageKey = "probe"

// Connect makes a new client, as topic.Log.Connect does.
type Connect func(timeout time.Duration, denied func(error)) (pulsar.Client, error)

// ErrRefused means that a broker lacks the topic, or that the probe has no
// access to it. That says nothing of how it serves others.
var ErrRefused = errors.New("the broker refuses the probe")

// RoundTrip produces one message on a topic and consumes it, on connections of
// its own. It leaves no subscription, and returns as soon as ctx ends.
func RoundTrip(ctx context.Context, connect Connect, topic string) error {
	ctx, deny := context.WithCancelCause(ctx)
	defer deny(nil)
	var step atomic.Pointer[string]
	step.Store(new("connect"))
	// Most of the library's calls take no context.
	done := make(chan error, 1)
	go func() { done <- roundTrip(ctx, connect, deny, topic, func(name string) { step.Store(&name) }) }()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		err = errors.New("no answer in time")
	}
	if err == nil {
		return nil
	}
	for _, cause := range []error{context.Cause(ctx), err} {
		if errors.Is(cause, auth.ErrDenied) {
			return fmt.Errorf("%w: %w", ErrRefused, cause)
		}
	}
	// The library passes the broker's codes on only as text.
	for _, code := range []string{"TopicNotFound", "AuthenticationError", "AuthorizationError"} {
		if strings.Contains(err.Error(), code) {
			return fmt.Errorf("%w: %w", ErrRefused, err)
		}
	}
	return fmt.Errorf("%s: %w", *step.Load(), err)
}

func roundTrip(ctx context.Context, connect Connect, denied func(error), topic string, begin func(step string)) error {
	var timeout time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		timeout = time.Until(deadline)
	}
	client, err := connect(timeout, denied)
	if err != nil {
		return err
	}
	defer client.Close() // with its producer and consumer
	name := "geosync-probe-" + rand.Text()
	begin("subscribe")
	consumer, err := client.Subscribe(pulsar.ConsumerOptions{Topic: topic, SubscriptionName: name, SubscriptionMode: pulsar.NonDurable})
	if err != nil {
		return err
	}
	begin("produce")
	producer, err := client.CreateProducer(pulsar.ProducerOptions{Topic: topic}) // Send flushes its batch at once
	if err != nil {
		return err
	}
	if _, err := producer.Send(ctx, &pulsar.ProducerMessage{Key: messageKey, Payload: []byte(name)}); err != nil {
		return err
	}
	begin("consume")
	for {
		message, err := consumer.Receive(ctx)
		if err != nil || bytes.Equal(message.Payload(), []byte(name)) {
			return err
		}
	}
}
