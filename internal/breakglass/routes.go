package breakglass

import "geosync/internal/api"

// Throw is a change of the switches. One that names none only has the sidecar
// read them again.
type Throw struct {
	Bypass *bool  `json:"bypass,omitempty"`
	Pause  string `json:"pause,omitempty"` // the source of a link
	Resume string `json:"resume,omitempty"`
}

func (t Throw) names(Switches) []any {
	switch {
	case t.Bypass != nil:
		return []any{"bypass", *t.Bypass}
	case t.Pause != "":
		return []any{"pause", t.Pause}
	case t.Resume != "":
		return []any{"resume", t.Resume}
	}
	return nil
}

// Route throws a switch, on any sidecar.
var Route = api.Route[Throw, Switches]{
	Path: "/v1/switches", Does: "Turns the bypass on or off, or pauses or resumes the link from a source.",
	Names: Throw.names,
}
