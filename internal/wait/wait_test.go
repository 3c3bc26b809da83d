package wait

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestPollsThatStartApartWakeTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		Beat(t.Context(), time.Second, nil)
		start, woke := time.Now(), make(chan time.Duration)
		for _, late := range []time.Duration{0, 300 * time.Millisecond, 999 * time.Millisecond} {
			go func() {
				Sleep(t.Context(), late)
				Beat(t.Context(), time.Second, nil)
				woke <- time.Since(start)
			}()
		}
		for range 3 {
			if after := <-woke; after != time.Second {
				t.Errorf("one woke after %v", after)
			}
		}
	})
}
