package controls

import (
	"fmt"
	"testing"

	"geosync/synchronizer/breakglass"
)

func TestAThrowIsForeseen(t *testing.T) {
	now := breakglass.State{Paused: []string{"north", "west"}}
	for _, c := range []struct {
		throw Throw
		want  string
	}{
		{Throw{Resume: "north"}, "{false [west]}"},
		{Throw{Bypass: new(true)}, "{true [north west]}"},
		{Throw{Pause: "south"}, "{false [north south west]}"},
		{Throw{Pause: "west"}, "{false [north west]}"},
		{Throw{}, "{false [north west]}"},
	} {
		if got := fmt.Sprint(c.throw.On(now)); got != c.want || c.throw.Check() != nil {
			t.Errorf("%+v gives %s and %v, want %s", c.throw, got, c.throw.Check(), c.want)
		}
	}
}

func TestAThrowOfSeveralSwitchesIsRefused(t *testing.T) {
	for _, throw := range []Throw{{Bypass: new(false), Pause: "a"}, {Bypass: new(true), Resume: "a"}, {Pause: "a", Resume: "b"}} {
		if throw.Check() == nil {
			t.Errorf("%+v passes", throw)
		}
	}
}
