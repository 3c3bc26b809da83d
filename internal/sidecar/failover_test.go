package sidecar

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"geosync/configs"
	"geosync/internal/pulsar/probe"
	"geosync/internal/secret"
)

func TestAnIssuerThatHangsIsNoVoteAgainstTheCluster(t *testing.T) {
	t.Setenv("CLIENT_SECRET", "hush")
	ctx, timeOut := context.WithCancel(t.Context())
	issuer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		timeOut()
		<-t.Context().Done()
	}))
	t.Cleanup(issuer.Close)
	west := configs.Cluster{Name: "west", Pulsar: "pulsar://" + issuer.Listener.Addr().String()}
	west.Security.Pulsar.OAuth2 = &secret.OAuth2{IssuerURL: issuer.URL, ClientID: "east", ClientSecret: secret.Source{Env: "CLIENT_SECRET"}}
	s := &sidecar{Options: Options{Logger: slog.New(slog.DiscardHandler)}}
	if err := s.roundTrip(ctx, west, "topic"); !errors.Is(err, probe.ErrRefused) {
		t.Errorf("got %v", err)
	}
}
