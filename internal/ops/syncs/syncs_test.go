package syncs

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"geosync/cluster"
	"geosync/configs"
	"geosync/synchronizer/causal"
)

func TestAPausedLinkFailsASyncAtOnceThoughItsSourceCannotBeAskedAboutItsMirror(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := &configs.Config{Links: cluster.Graph{{From: "east", To: "west"}}, Mirror: []configs.Mirror{{}}}
		paused := errors.New("link east:west is paused")
		svc := &Service{
			Cluster: "west", Config: func() *configs.Config { return cfg },
			Wait: func(context.Context, causal.Wait) error { return paused },
		}
		if _, err := svc.Sync(t.Context(), Sync{}); err == nil || err.Error() != paused.Error() {
			t.Errorf("got %v", err)
		}
	})
}
