package sim

import "time"

// scope is what a context is to the real sidecar: once it or one around it
// has ended, none of its work runs. Nor does any while its process is paused.
type scope struct {
	process *sidecar
	parent  *scope
	ended   bool
}

func (s *scope) child() *scope { return &scope{process: s.process, parent: s} }

func (s *scope) live() bool { return s == nil || !s.ended && s.parent.live() }

func (s *scope) after(delay time.Duration, f func()) {
	p := s.process
	p.world.after(delay, func() {
		switch {
		case !s.live():
		case p.now < p.pausedUntil:
			s.after(p.pausedUntil-p.now+p.latency(), f) // goroutines wake in any order
		default:
			f()
		}
	})
}
