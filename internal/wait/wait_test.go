package wait

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestPollsThatStartApartWakeTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		Beat(t.Context(), time.Second, nil)
		start, woke := time.Now(), make(chan time.Duration)
		for _, late := range []time.Duration{0, 300 * time.Millisecond, 999 * time.Millisecond} {
			go func() {
				Sleep(t.Context(), late)
				Beat(t.Context(), time.Second, nil)
				woke <- time.Since(start)
			}()
		}
		for range 3 {
			if after := <-woke; after != time.Second {
				t.Errorf("one woke after %v", after)
			}
		}
	})
}

func TestForAsksAtOnceAndAtEachInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3500*time.Millisecond)
		defer cancel()
		start := time.Now()
		asked := 0
		third := func() bool {
			asked++
			return asked == 3
		}
		if !For(ctx, time.Second, third) || time.Since(start) != 2*time.Second {
			t.Errorf("asked %d times in %v", asked, time.Since(start))
		}
		if For(ctx, time.Second, third) || asked != 5 {
			t.Errorf("asked %d times before the context ended", asked)
		}
	})
}

func TestRetryNamesTheCauseAndNotItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cause := errors.New("refused")
		tries := 0
		err := Retry(t.Context(), time.Minute, time.Second, func(ctx context.Context) error {
			tries++
			if tries < 3 {
				return cause
			}
			<-ctx.Done()
			return ctx.Err()
		})
		if !errors.Is(err, cause) || tries != 3 {
			t.Errorf("after %d tries: %v", tries, err)
		}
	})
}

func TestACallThatBlocksIsLeftWhenEitherContextEnds(t *testing.T) {
	closed := errors.New("closed")
	owner, end := context.WithCancelCause(t.Context())
	ctx, release := Either(t.Context(), owner)
	defer release()
	if got, err := Call(ctx, func() (int, error) { return 7, nil }); got != 7 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
	_, err := Call(ctx, func() (int, error) {
		end(closed)
		<-t.Context().Done()
		return 7, nil
	})
	if !errors.Is(err, closed) {
		t.Errorf("got %v", err)
	}
}
