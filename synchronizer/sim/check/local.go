package check

import "encoding/json"

// LocalField is a namespace's setting that some clusters keep to themselves. No other writes it.
const LocalField = "max_producers_per_topic"

func localValue(doc []byte) float64 {
	var fields map[string]any
	_ = json.Unmarshal(doc, &fields) // there may be no document
	value, _ := fields[LocalField].(float64)
	return value
}

// checkLocal tests that a record leaves the field as this cluster's own writes did.
func (t *Term) checkLocal(path string, own []byte, e entry) {
	had, has := localValue(own), localValue(e.Doc)
	switch {
	case !t.KeepsLocal && has != 0:
		t.fail(Convergence, path, "record %d shows another cluster's local value %v", e.seq, has)
	case e.Doc == nil || had == has:
	case own != nil:
		t.fail(NoLostEdit, path, "record %d turns the local value %v into %v", e.seq, had, has)
	case !t.localValues[has]:
		t.fail(Convergence, path, "record %d shows the local value %v, which nobody wrote here", e.seq, has)
	}
	if had != 0 && e.Doc != nil && len(t.edits(own, e.Doc)) > 0 {
		t.checker.Met["local field that outlasted a peer's edit"]++
	}
	t.localValues[had] = true
}
