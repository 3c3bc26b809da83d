//go:build integration && slow

package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/pulsar-client-go/pulsar"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
)

// app produces to a topic and consumes it, under a role that has a grant on that topic alone.
type app struct {
	*shop
	cluster     *lab.Cluster
	role, topic string
	client      pulsar.Client
	producer    pulsar.Producer

	count int
	sent  []string // and acknowledged
	// The subscription "live" is read all the time, and "kept" only after a round.
	live, kept sync.Map
	// isDropped says that the live consumer gave up in an outage, as a Go one does at a denial.
	isDropped atomic.Bool
}

func (s *shop) newApp(c *lab.Cluster, role, topic string) *app {
	a := &app{shop: s, cluster: c, role: role, topic: topic}
	expect.Call(s.t, c, put, rest(topic), nil)
	expect.Call(s.t, c, put, rest(topic)+"/subscription/kept", nil)
	expect.Call(s.t, c, post, rest(topic)+"/permissions/"+role, `["produce","consume"]`)
	a.client = expect.ClientWith(s.t, c, s.credentials(role))
	expect.Soon(s.t, role+" is admitted", func() (err error) {
		a.producer, err = a.client.CreateProducer(pulsar.ProducerOptions{Topic: topic, Schema: pulsar.NewStringSchema(nil), SendTimeout: 10 * time.Second})
		return err
	})
	a.consumeLive()
	return a
}

func (a *app) consumeLive() {
	a.consume("live", &a.live, func(err error) { a.isDropped.Store(a.noteDenial(a, time.Now(), err)) })
}

// subscribe waits while no broker serves the topic: the refresh of one that has lost its watch unloads it.
func (a *app) subscribe(subscription string) (consumer pulsar.Consumer) {
	var err error
	expect.Soon(a.t, "a broker serves "+a.topic, func() error {
		consumer, err = a.client.Subscribe(pulsar.ConsumerOptions{Topic: a.topic, SubscriptionName: subscription, Schema: pulsar.NewStringSchema(nil)})
		if err != nil && strings.Contains(err.Error(), "ServiceNotReady") {
			return err
		}
		return nil
	})
	lab.Must(a.t, err)
	return consumer
}

func (a *app) consume(subscription string, into *sync.Map, ended func(error)) pulsar.Consumer {
	consumer := a.subscribe(subscription)
	go func() {
		for {
			message, err := consumer.Receive(a.t.Context())
			if err != nil {
				ended(err)
				return
			}
			into.Store(string(message.Payload()), true)
			_ = consumer.Ack(message) // or it comes again
		}
	}()
	return consumer
}

func (a *app) send(ctx context.Context, _ *rand.Rand) {
	a.count++
	text := strconv.Itoa(a.count)
	if _, err := a.producer.Send(ctx, &pulsar.ProducerMessage{Value: text}); err == nil {
		a.sent = append(a.sent, text)
	}
}

// judge has the same producer still work, and both subscriptions get every acknowledged message.
func (a *app) judge() {
	before := len(a.sent)
	expect.Soon(a.t, a.role+" can send", func() error {
		a.send(a.t.Context(), nil)
		if len(a.sent) == before {
			return fmt.Errorf("message %d failed", a.count)
		}
		return nil
	})
	if a.isDropped.Swap(false) {
		a.consumeLive()
	}
	defer a.consume("kept", &a.kept, func(error) {}).Close()
	for name, got := range map[string]*sync.Map{"live": &a.live, "kept": &a.kept} {
		expect.Soon(a.t, fmt.Sprintf("%s of %s has every message", name, a.topic), func() error {
			for _, text := range a.sent {
				if _, has := got.Load(text); !has {
					return fmt.Errorf("it lacks %s of %d", text, a.count)
				}
			}
			return nil
		})
	}
}
