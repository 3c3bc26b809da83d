package sim

import "time"

func (w *world) chance(percent float64) bool { return w.rand.Float64()*100 < percent }

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.rand.Int64N(int64(limit)))
}

// latency is one trip over the network.
func (w *world) latency() time.Duration {
	if w.chance(3) {
		return w.upTo(200 * time.Millisecond)
	}
	return w.upTo(4 * time.Millisecond)
}

func pick[T any](w *world, from ...T) T { return from[w.rand.IntN(len(from))] }
