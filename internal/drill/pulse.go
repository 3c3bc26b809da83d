package drill

import (
	"context"
	"strconv"
	"time"

	"geosync/internal/drill/keeper"
	"geosync/internal/wait"
)

const (
	beatKey = "beat"
	// beatPause is the resolution of the recovery point.
	beatPause = 100 * time.Millisecond
)

// pulse keeps changing the canary on the source, as production would up to a disaster.
type pulse struct {
	beats      []beat // its goroutine's, until done closes
	quit, done chan struct{}
}

// startPulse takes the canary's creation as beat 0. A beat that fails is sent
// again, and keeps the time of its first try.
func (r *run) startPulse(ctx context.Context, created beat) {
	p := &pulse{beats: []beat{created}, quit: make(chan struct{}, 1), done: make(chan struct{})}
	r.pulse = p
	go func() {
		defer close(p.done)
		for sent := time.Now(); ; {
			_, err := call(ctx, r, r.From, keeper.WriteRoute, keeper.Write{Canary: r.name, Property: beatKey, Value: strconv.Itoa(len(p.beats))})
			if err == nil {
				p.beats = append(p.beats, beat{sent, time.Now()})
			}
			select {
			case <-p.quit:
				return
			case <-time.After(beatPause):
			}
			if err == nil {
				sent = time.Now()
			}
		}
	}()
}

// stop may be called again, and with no pulse.
func (p *pulse) stop() []beat {
	if p == nil {
		return nil
	}
	wait.Signal(p.quit)
	<-p.done
	return p.beats
}

// arrived returns the number of the last beat in a view.
func arrived(v keeper.View) int {
	n, _ := strconv.Atoi(v.Properties[beatKey]) // none is the creation
	return max(n, 0)
}
