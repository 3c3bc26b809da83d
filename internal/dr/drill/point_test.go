package drill

import (
	"fmt"
	"reflect"
	"testing"
	"time"
)

func TestRecoveryPoint(t *testing.T) {
	at := func(ms int) time.Time { return time.UnixMilli(int64(ms)) }
	beats := []beat{{at(0), at(10)}, {at(100), at(110)}, {at(200), at(210)}, {at(300), at(310)}}
	for name, c := range map[string]struct {
		arrived, isolated int
		others            []string
		want              RecoveryPoint
	}{
		"all had arrived":            {3, 350, nil, RecoveryPoint{Keys: []string{}}},
		"two had not":                {1, 350, nil, RecoveryPoint{0.25, 2, 2, 0, []string{}}},
		"one was never acknowledged": {2, 305, nil, RecoveryPoint{Keys: []string{}}},
		"one arrived unacknowledged": {4, 450, nil, RecoveryPoint{Keys: []string{}}},
		"only others, over two hops": {3, 350, []string{"b", "a", "b"}, RecoveryPoint{0.05, 2, 0, 2, []string{"a", "b"}}},
	} {
		if got := recoveryPoint(beats, c.arrived, at(c.isolated), c.others); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	var many []string
	for i := range 100 {
		many = append(many, fmt.Sprint(i))
	}
	if got := recoveryPoint(beats, 3, at(350), many); got.Changes != 100 || len(got.Keys) != maxNamedKeys {
		t.Errorf("got %+v", got)
	}
}
