package wire_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"geosync/internal/store/zookeeper/wire"
	"geosync/internal/store/zookeeper/zktest"
)

func TestOnlyOneDialWaitsForASilentHost(t *testing.T) {
	silent, answering := zktest.Listen(t), zktest.Serve(t, func(hello wire.Connect) wire.Connect { return hello }, nil)
	ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
	defer cancel()
	_, err := wire.Dialer{}.Dial(ctx, []string{silent.Addr().String()}, zktest.Hello())
	if err == nil || !strings.Contains(err.Error(), "answers; "+silent.Addr().String()) {
		t.Fatalf("got %v", err)
	}
	dials := make(chan struct{}, 100)
	go func() {
		for conn, err := silent.Accept(); err == nil; conn, err = silent.Accept() {
			dials <- struct{}{}
			conn.Close()
		}
	}()
	zktest.Take(t, dials)
	for range 20 {
		link, err := wire.Dialer{}.Dial(t.Context(), []string{silent.Addr().String(), answering.Address}, zktest.Hello())
		if err != nil {
			t.Fatal(err)
		}
		link.Close()
	}
	if len(dials) > 0 {
		t.Errorf("it was tried %d times more", len(dials))
	}
}
