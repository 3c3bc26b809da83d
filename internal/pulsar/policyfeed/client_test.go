package policyfeed

import (
	"errors"
	"testing"

	"github.com/apache/pulsar-client-go/pulsar"
)

type closable struct {
	pulsar.Client
	closed chan struct{}
}

func (c closable) Close() { close(c.closed) }

func TestFeedsShareOneClientUntilItIsClosed(t *testing.T) {
	client, connects := closable{closed: make(chan struct{})}, 0
	shared := SharedClient{Connect: func() (pulsar.Client, error) {
		connects++
		return client, nil
	}}
	for range 2 {
		if got, err := shared.get(); got != client || err != nil || connects != 1 {
			t.Fatalf("got %v, %v after %d connects", got, err, connects)
		}
	}
	shared.Close()
	<-client.closed
	if _, err := shared.get(); !errors.Is(err, errClosed) {
		t.Errorf("after Close: %v", err)
	}
}
