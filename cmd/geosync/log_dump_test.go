package main

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"geosync/internal/api"
	"geosync/internal/ops/history"
	"geosync/internal/status"
	"geosync/wal"
)

// growingLog serves pages of one message from a log whose head always stays two ahead.
func growingLog(t *testing.T) string {
	routes := api.NewRoutes(api.Gate{}, slog.New(slog.DiscardHandler))
	api.Handle(routes, history.DumpRoute, func(_ context.Context, span history.Range) (history.Page, error) {
		return history.Page{
			Messages: []history.Message{{Position: span.From.String(), Kind: "document", Key: "acme\x1b[2J"}},
			Next:     &wal.Position{Entry: span.From.Entry + 1}, Head: wal.Position{Entry: span.From.Entry + 2},
		}, nil
	})
	url := serveForTest(t, api.NewHandler(api.Options{Status: func() status.Sidecar { return leading("east") }, Routes: routes}))
	return federation(t, url, url)
}

func TestDumpEndsAtTheHeadThatItStartedWith(t *testing.T) {
	args := []string{"log", "dump", "--cluster", "east", "--config", growingLog(t)}
	var dump struct{ Messages []history.Message }
	if o := invoke(t, append(args, "--output", "json")...); json.Unmarshal([]byte(o.stdout), &dump) != nil || len(dump.Messages) != 3 {
		t.Errorf("want one document with 3 messages: %v", o)
	}
	limited := invoke(t, append(args, "--limit", "2")...)
	limited.expect(t, exitOK, "0:1:0", "go on with --from 0:2:0")
	if strings.Contains(limited.stdout, "\x1b") {
		t.Errorf("a key reached the terminal unescaped: %q", limited.stdout)
	}
	invoke(t, append(args, "--from", "12:3")...).expect(t, exitUsage, "is not a position")
	invoke(t, append(args, "--limit", "-1")...).expect(t, exitUsage, "is negative")
}
