package filewatch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

const promised = 10 * time.Second

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// follow returns a check of what is handed over in the time that is promised.
func follow(t *testing.T, file string, now <-chan os.Signal) (expect func(want ...string)) {
	ctx, cancel := context.WithCancel(t.Context())
	var following sync.WaitGroup
	t.Cleanup(following.Wait)
	t.Cleanup(cancel)
	taken := make(chan string, 100)
	following.Go(func() {
		Follow(ctx, Options{File: file, Read: os.ReadFile, Known: []byte("first"), Now: now}, func(r Reading, _ bool) bool {
			taken <- fmt.Sprint(string(r.Data), map[bool]string{true: "unreadable"}[r.Err != nil])
			return r.Err == nil && string(r.Data) != "refused"
		})
	})
	synctest.Wait()
	return func(want ...string) {
		t.Helper()
		time.Sleep(promised)
		var got []string
		for len(taken) > 0 {
			got = append(got, <-taken)
		}
		if len(got) > 1 && len(slices.Compact(slices.Clone(got))) == 1 {
			got = []string{got[0] + ", again and again"}
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

func TestEachChangeIsHandedOverOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, now := filepath.Join(t.TempDir(), "f"), make(chan os.Signal)
		write := func(name, text string) { must(t, os.WriteFile(name, []byte(text), 0o600)) }
		write(file, "first")
		expect := follow(t, file, now)
		expect()
		write(file, "in place")
		expect("in place")
		write(file+".new", "renamed")
		must(t, os.Rename(file+".new", file))
		expect("renamed")
		write(file, "renamed")
		expect()
		must(t, os.Remove(file))
		expect("unreadable, again and again")
		write(file, "signalled")
		now <- syscall.SIGHUP
		expect("signalled")
		now <- syscall.SIGHUP
		expect("signalled")
		for _, text := range []string{"one", "one two", "one two three"} {
			write(file, text)
			time.Sleep(restTime - pollInterval)
		}
		expect("one two three")
		write(file, "refused")
		expect("refused, again and again")
		write(file, "one two three")
		expect("one two three")
	})
}

func TestAConfigMapsSwapIsSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		swap := func(text string) {
			old, _ := filepath.EvalSymlinks(dir + "/..data")
			must(t, os.Mkdir(dir+"/.."+text, 0o700))
			must(t, os.WriteFile(dir+"/.."+text+"/f", []byte(text), 0o600))
			must(t, os.Chtimes(dir+"/.."+text+"/f", time.Unix(1, 0), time.Unix(1, 0)))
			must(t, os.Symlink(".."+text, dir+"/..next"))
			must(t, os.Rename(dir+"/..next", dir+"/..data"))
			must(t, os.RemoveAll(old))
		}
		swap("first")
		must(t, os.Symlink("..data/f", dir+"/f"))
		expect := follow(t, dir+"/f", nil)
		for _, text := range []string{"other", "third"} {
			swap(text)
			expect(text)
		}
	})
}

func TestAWriterThatStallsIsWaitedFor(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells when a file is closed")
	}
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "f")
		must(t, os.WriteFile(file, []byte("first"), 0o600))
		expect := follow(t, file, nil)
		for _, name := range []string{"in place", "anew"} {
			if name == "anew" {
				must(t, os.Remove(file))
			}
			writer, err := os.Create(file)
			must(t, err)
			expect()
			_, err = writer.WriteString("half")
			must(t, err)
			expect()
			_, err = writer.WriteString(" and the rest, " + name)
			must(t, err)
			must(t, writer.Close())
			expect("half and the rest, " + name)
		}
	})
}

func TestAPipeIsNotReadAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { follow(t, os.DevNull, nil)() })
}

func TestAFileThatLooksCutShortWaitsForASignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file, now := filepath.Join(t.TempDir(), "f"), make(chan os.Signal)
		must(t, os.WriteFile(file, []byte("links: []\naccess: []\n"), 0o600))
		expect := follow(t, file, now)
		expect("links: []\naccess: []\n")
		must(t, os.WriteFile(file, []byte("links: []\n# who"), 0o600))
		expect("unreadable, again and again")
		now <- syscall.SIGHUP
		expect("links: []\n# who")
	})
}
