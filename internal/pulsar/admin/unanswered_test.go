package admin

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
)

func TestAQuestionThatABrokerDropsIsAskedAgain(t *testing.T) {
	// It drops the first try of each question.
	var asked atomic.Int32
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1)%2 == 1 {
			<-r.Context().Done()
			return
		}
		_, _ = io.WriteString(w, `{"version":7}`)
	}))
	defer broker.Close()
	ctx, cancel := context.WithTimeout(t.Context(), requestTimeout/2)
	defer cancel()
	client := New(broker.URL, "east", slog.New(slog.DiscardHandler))
	topic := PersistentTopic("acme/orders", "t")
	if state, err := client.StoredState(ctx, topic); err != nil || state.Changes != 7 {
		t.Errorf("its state is %+v, %v", state, err)
	}
	if exists, err := client.Exists(ctx, topic); err != nil || !exists {
		t.Errorf("it exists: %t, %v", exists, err)
	}
	if _, err := client.Partitions(ctx, topic); err != nil {
		t.Errorf("its partitions: %v", err)
	}
}
