package api

import (
	"testing"
	"time"
)

func TestStrangersGetOnlySoManyLinesAMinute(t *testing.T) {
	var r ration
	now := time.Now()
	for i := range maxStrangerLines + 7 {
		if _, ok := r.take(now); ok != (i < maxStrangerLines) {
			t.Fatalf("line %d is logged: %v", i, ok)
		}
	}
	if suppressed, ok := r.take(now.Add(time.Minute)); !ok || suppressed != 7 {
		t.Errorf("a minute later: %v, with %d suppressed", ok, suppressed)
	}
}
