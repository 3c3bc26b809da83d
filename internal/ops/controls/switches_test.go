package controls

import (
	"fmt"
	"testing"

	"geosync/synchronizer/breakglass"
)

func TestARequestIsForeseen(t *testing.T) {
	now := breakglass.State{Paused: []string{"north", "west"}}
	for _, c := range []struct {
		request SwitchRequest
		want    string
	}{
		{SwitchRequest{Resume: "north"}, "{false [west] false}"},
		{SwitchRequest{Bypass: new(true)}, "{true [north west] false}"},
		{SwitchRequest{Pause: "south"}, "{false [north south west] false}"},
		{SwitchRequest{Pause: "west"}, "{false [north west] false}"},
		{SwitchRequest{}, "{false [north west] false}"},
	} {
		next := c.request.On(now)
		if got := fmt.Sprintf("{%v %v %v}", next.Bypass, next.Paused, next.ReadOnly); got != c.want || c.request.Check() != nil {
			t.Errorf("%+v gives %s and %v, want %s", c.request, got, c.request.Check(), c.want)
		}
	}
}

func TestARequestOfSeveralSwitchesIsRefused(t *testing.T) {
	for _, request := range []SwitchRequest{{Bypass: new(false), Pause: "a"}, {Bypass: new(true), Resume: "a"}, {Pause: "a", Resume: "b"}} {
		if request.Check() == nil {
			t.Errorf("%+v passes", request)
		}
	}
}
