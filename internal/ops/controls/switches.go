// Package controls declares the routes by which an operator steers a sidecar.
package controls

import (
	"errors"
	"slices"

	"geosync/internal/api"
	"geosync/synchronizer/breakglass"
)

// SwitchRequest is a change of the switches. One that names none only has the sidecar
// read them again.
type SwitchRequest struct {
	Bypass *bool  `json:"bypass,omitempty"`
	Pause  string `json:"pause,omitempty"` // the source of a link
	Resume string `json:"resume,omitempty"`
	DryRun bool   `json:"dryRun,omitempty"`
}

// Check refuses a request for several switches, of which only one would be made.
func (r SwitchRequest) Check() error {
	link := r.Pause != "" || r.Resume != ""
	if r.Bypass != nil && link || r.Pause != "" && r.Resume != "" {
		return errors.New("give only one of bypass, pause and resume")
	}
	return nil
}

// On returns how the switches would stand after the request.
func (r SwitchRequest) On(s breakglass.State) breakglass.State {
	if r.Bypass != nil {
		s.Bypass = *r.Bypass
	}
	s.Paused = slices.DeleteFunc(slices.Clone(s.Paused), func(source string) bool { return source == r.Resume })
	if r.Pause != "" && !slices.Contains(s.Paused, r.Pause) {
		s.Paused = append(s.Paused, r.Pause)
		slices.Sort(s.Paused)
	}
	return s
}

func (r SwitchRequest) names(breakglass.State) (names []any) {
	if r.Bypass != nil {
		names = append(names, "bypass", *r.Bypass)
	}
	if r.Pause != "" {
		names = append(names, "pause", r.Pause)
	}
	if r.Resume != "" {
		names = append(names, "resume", r.Resume)
	}
	return append(names, "dryRun", r.DryRun)
}

// SwitchRoute sets a switch, on any sidecar.
var SwitchRoute = api.Route[SwitchRequest, breakglass.State]{
	Path: "/v1/switches", Does: "Turns the bypass on or off, or pauses or resumes the link from a source.",
	Names: SwitchRequest.names,
}
