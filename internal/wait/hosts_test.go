package wait

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestHostsThatAreOffCostNoTimeout(t *testing.T) {
	ask := func(ctx context.Context, host string) error {
		delay, err := time.ParseDuration(host)
		if err != nil {
			return errors.New("refused")
		}
		Sleep(ctx, delay)
		return ctx.Err()
	}
	for _, c := range []struct {
		hosts []string
		want  string
		took  time.Duration
	}{
		{[]string{"1h", "closed", "2ms", "1ms"}, "[2ms 1ms] <nil>", time.Millisecond + minGrace},
		{[]string{"1h", "900ms", "600ms"}, "[900ms 600ms] <nil>", 1200 * time.Millisecond},
		{[]string{"closed", "1ms"}, "[1ms] <nil>", time.Millisecond},
		{[]string{"closed", "shut"}, "[] no host answers; closed: refused; shut: refused", 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			answering, err := Answering(t.Context(), c.hosts, ask)
			if got := fmt.Sprint(answering, " ", err); got != c.want || time.Since(began) != c.took {
				t.Errorf("%v: got %s after %v", c.hosts, got, time.Since(began))
			}
		})
	}
}
