package synchronizer_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"geosync/internal/status"
	"geosync/synchronizer/causal"
	fed "geosync/synchronizer/federationtest"
)

func TestAnObserverCountsWhatWouldComeAndTakesItLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		links := fed.Chain("east", "west")
		f := fed.Start(t, fed.Options{Links: links})
		east, west := f.Cluster("east"), f.Cluster("west")
		observer := west.Leader()
		observer.Observes = true
		observer.Reload(links)
		awaitLink(f, "east", west, status.Observing)
		west.Put("own", tenant("own"))
		east.AwaitDoc("own", tenant("own"))
		east.Put("a", tenant("a"))
		east.Put("b", tenant("b"))
		staysAway(t, west, "a")
		f.Eventually(func() error {
			if link := observer.Link("east"); link.Waiting != 2 {
				return fmt.Errorf("the link is %+v", link)
			}
			return nil
		})
		if err := observer.Wait(t.Context(), causal.Wait{Sources: []string{"east"}}); err == nil {
			t.Error("a sync has succeeded")
		}
		observer.Observes = false
		observer.Reload(links)
		west.AwaitDoc("a", tenant("a"))
		west.AwaitDoc("b", tenant("b"))
	})
}
