package sidecar

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/ops/controls"
	"geosync/internal/store"
	"geosync/synchronizer/breakglass"
)

type hungStore struct{ store.Store }

func (hungStore) Ping(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

func (h hungStore) Read(ctx context.Context, _ []string) ([]store.Node, error) {
	return nil, h.Ping(ctx)
}

func TestASwitchNamesAHungStoreBeforeItsCallerGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &sidecar{store: hungStore{}, switches: breakglass.Switches{Store: hungStore{}}}
		s.routes = api.NewRoutes(api.Gate{}, slog.New(slog.DiscardHandler))
		s.loaded.Store(&loaded{config: &configs.Config{}})
		s.wireSwitches()
		caller, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		request := httptest.NewRequestWithContext(caller, http.MethodPost, controls.SwitchRoute.Path, strings.NewReader(`{"bypass": false}`))
		request.RemoteAddr = "127.0.0.1:1"
		answer := httptest.NewRecorder()
		api.NewHandler(api.Options{Routes: s.routes}).ServeHTTP(answer, request)
		if !strings.Contains(answer.Body.String(), "the store, which does not answer") || caller.Err() != nil {
			t.Errorf("got %d %s, and the caller has given up: %v", answer.Code, answer.Body, caller.Err())
		}
	})
}
