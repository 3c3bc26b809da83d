package drill

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"geosync/internal/display"
	"geosync/internal/dr/drill/canaries"
	"geosync/internal/wait"
)

const (
	beatKey = "beat"
	// beatPause is the resolution of the recovery point.
	beatPause = 100 * time.Millisecond
	// longSilence before the cut earns a warning.
	longSilence = time.Second
)

// heartbeat keeps changing the canary on the source, as production would up to a disaster.
type heartbeat struct {
	quit, done chan struct{}
	// Its goroutine's, until done closes.
	beats    []beat
	failures int
	failure  error // the last
}

// startHeartbeat takes the canary's creation as beat 0. A beat that fails is sent
// again, and keeps the time of its first try.
func (r *run) startHeartbeat(ctx context.Context, created beat) {
	h := &heartbeat{beats: []beat{created}, quit: make(chan struct{}, 1), done: make(chan struct{})}
	r.heartbeat = h
	go func() {
		defer close(h.done)
		sent := time.Now()
		for {
			_, err := call(ctx, r, r.From, canaries.WriteRoute, canaries.Write{
				Canary: r.name, Property: beatKey, Value: strconv.Itoa(len(h.beats)),
			})
			if err == nil {
				h.beats = append(h.beats, beat{sent, time.Now()})
			} else {
				h.failures++
				h.failure = err
			}
			select {
			case <-h.quit:
				return
			case <-time.After(beatPause):
			}
			if err == nil {
				sent = time.Now()
			}
		}
	}()
}

// stop may be called again, and with no heartbeat.
func (h *heartbeat) stop() []beat {
	if h == nil {
		return nil
	}
	wait.Signal(h.quit)
	<-h.done
	return h.beats
}

// doubt says how a heartbeat that has stopped fell short, if it did.
func (h *heartbeat) doubt(cut time.Time) string {
	last := h.beats[0].acknowledged
	longest := time.Duration(0)
	for _, b := range h.beats {
		if !b.acknowledged.After(cut) {
			longest = max(longest, b.acknowledged.Sub(last))
			last = b.acknowledged
		}
	}
	switch silence := cut.Sub(last); {
	case h.failures > 0:
		return fmt.Sprintf("failed %s of the canary, and took none for %s: %v",
			display.Count(h.failures, "write"), Duration(seconds(max(longest, silence))), h.failure)
	case silence > longSilence:
		return fmt.Sprintf("took no write of the canary in the last %s before the isolation", Duration(seconds(silence)))
	default:
		return ""
	}
}

// arrived returns the number of the last beat in a view.
func arrived(v canaries.View) int {
	n, _ := strconv.Atoi(v.Properties[beatKey]) // none is the creation
	return max(n, 0)
}
