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
	var asked atomic.Int32
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Add(1) == 1 {
			<-r.Context().Done()
			return
		}
		_, _ = io.WriteString(w, `{"version":7}`)
	}))
	defer broker.Close()
	ctx, cancel := context.WithTimeout(t.Context(), requestTimeout/2)
	defer cancel()
	state, err := New(broker.URL, "east", slog.New(slog.DiscardHandler)).StoredState(ctx, PersistentTopic("acme/orders", "t"))
	if err != nil || state.Changes != 7 {
		t.Errorf("got %+v, %v", state, err)
	}
}
