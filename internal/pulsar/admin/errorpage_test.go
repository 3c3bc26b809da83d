package admin

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

func TestAConnectionEndsWithItsErrorPage(t *testing.T) {
	var spoiled sync.Map // by the client's address
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, is := spoiled.Load(r.RemoteAddr); is || strings.HasSuffix(r.URL.Path, "/internal-info") {
			spoiled.Store(r.RemoteAddr, true)
			w.Header().Set("Content-Type", "text/html;charset=iso-8859-1")
			w.WriteHeader(http.StatusInternalServerError)
			_, _ = io.WriteString(w, "<h2>HTTP ERROR 500 Request failed.</h2>")
			return
		}
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, `{"reason":"Topic not found"}`)
	}))
	defer broker.Close()
	_, err := New(broker.URL, "east", nil).StoredState(t.Context(), PersistentTopic("acme/orders", "gone"))
	if !errors.Is(err, ErrNoTopic) {
		t.Errorf("the state of a missing topic: %v", err)
	}
}
