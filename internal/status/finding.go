package status

// Finding is a problem, the check that found it, and what to do about it.
type Finding struct {
	Check   string `json:"check"`
	Problem string `json:"problem"`
	Fix     string `json:"fix"`
}
