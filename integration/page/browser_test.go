//go:build integration && slow

package page_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"geosync/integration/internal/expect"
	"geosync/integration/internal/lab"
	"geosync/internal/wait"
)

// browser is one tab of a headless Chromium.
type browser struct {
	ctx context.Context

	mu         sync.Mutex
	complaints []string // from its console, where it reports what the page's policy blocks
}

func newBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	lab.Must(t, err)
	ctx, quit := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(quit)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	lab.Must(t, chromedp.Do(ctx)) // the first call's context is the browser's life
	b, messages := &browser{ctx: ctx}, chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			b.mu.Lock()
			b.complaints = append(b.complaints, message.String())
			b.mu.Unlock()
		}
	}()
	return b
}

func run[T any](b *browser, action chromedp.Action[T]) (T, error) {
	return wait.Within(b.ctx, expect.Patience, func(ctx context.Context) (T, error) { return chromedp.Run(ctx, action) })
}

func (b *browser) complainsOfNothing(t *testing.T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.complaints) > 0 {
		t.Errorf("the browser complains: %q", b.complaints)
	}
	b.complaints = nil
}

// open loads a page into a tab that has none, since an earlier one's refresh would race with it.
func (b *browser) open(t *testing.T, url string) {
	t.Helper()
	b.soon(t, `if (location.href != "about:blank") location.replace("about:blank"); location.href`, func(at string) bool { return at == "about:blank" })
	_, err := run(b, chromedp.Navigate(url))
	lab.Must(t, err)
}

// soon waits until an expression gives a string that passes a test. It fails now and
// then while the page reloads.
func (b *browser) soon(t *testing.T, expression string, ok func(string) bool) (got string) {
	t.Helper()
	expect.Soon(t, expression, func() (err error) {
		got, err = run(b, chromedp.Evaluate[string](expression))
		if err == nil && !ok(got) {
			err = fmt.Errorf("it is %q", got)
		}
		return err
	})
	return got
}

// is checks an expression once, on a page that has loaded.
func (b *browser) is(t *testing.T, expression, want string) {
	t.Helper()
	if got := b.soon(t, `document.readyState == "complete" ? `+expression+` : ""`, func(got string) bool { return got != "" }); got != want {
		t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

// shows waits until an element reads as all of these parts.
func (b *browser) shows(t *testing.T, selector string, parts ...string) {
	t.Helper()
	b.soon(t, fmt.Sprintf(`document.querySelector(%q).innerText.replace(/\s+/g, " ")`, selector), func(text string) bool {
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
	})
}

// click follows a link, and waits until the page no longer has it.
func (b *browser) click(t *testing.T, selector string) {
	t.Helper()
	b.soon(t, fmt.Sprintf(`{ const link = document.querySelector(%q); link?.click(); String(!link && document.readyState) }`, selector),
		func(state string) bool { return state == "complete" })
}

// picture sets the window's width and the colour scheme, and takes the whole page as a PNG.
func (b *browser) picture(t *testing.T, name string, width int64, scheme string) []byte {
	t.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	lab.Must(t, err)
	_, err = run(b, chromedp.EmulateViewport(width, 700))
	lab.Must(t, err)
	picture, err := run(b, chromedp.FullScreenshot(100))
	lab.Must(t, err)
	lab.Must(t, os.WriteFile(filepath.Join(t.ArtifactDir(), name+".png"), picture, 0o600))
	return picture
}
