package topic

import (
	"log/slog"
	"testing"
	"time"
)

func TestAClientForOtherTopicsWaitsAsLongAsAsked(t *testing.T) {
	l := &Log{options: Options{Logger: slog.New(slog.DiscardHandler)}}
	for asked, want := range map[time.Duration]time.Duration{0: requestTimeout, time.Minute: time.Minute} {
		if o := l.patientOptions("", asked); o.ConnectionTimeout != want || o.OperationTimeout != want || o.KeepAliveInterval != want {
			t.Errorf("asked for %s: %+v", asked, o)
		}
	}
}
