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
func (t SwitchRequest) Check() error {
	link := t.Pause != "" || t.Resume != ""
	if t.Bypass != nil && link || t.Pause != "" && t.Resume != "" {
		return errors.New("give only one of bypass, pause and resume")
	}
	return nil
}

// On returns how the switches would stand after the request.
func (t SwitchRequest) On(s breakglass.State) breakglass.State {
	if t.Bypass != nil {
		s.Bypass = *t.Bypass
	}
	s.Paused = slices.DeleteFunc(slices.Clone(s.Paused), func(source string) bool { return source == t.Resume })
	if t.Pause != "" && !slices.Contains(s.Paused, t.Pause) {
		s.Paused = append(s.Paused, t.Pause)
		slices.Sort(s.Paused)
	}
	return s
}

func (t SwitchRequest) names(breakglass.State) (names []any) {
	if t.Bypass != nil {
		names = append(names, "bypass", *t.Bypass)
	}
	if t.Pause != "" {
		names = append(names, "pause", t.Pause)
	}
	if t.Resume != "" {
		names = append(names, "resume", t.Resume)
	}
	return append(names, "dryRun", t.DryRun)
}

// SwitchRoute sets a switch, on any sidecar.
var SwitchRoute = api.Route[SwitchRequest, breakglass.State]{
	Path: "/v1/switches", Does: "Turns the bypass on or off, or pauses or resumes the link from a source.",
	Names: SwitchRequest.names,
}
