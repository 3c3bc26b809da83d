package main

import (
	"log/slog"
	"net/http"
	"strings"
	"testing"
)

func TestProfilesAreOffAndHiddenUnlessAskedFor(t *testing.T) {
	_, held := runFile(t)
	const flags = "--cluster west --api-listen 127.0.0.1:0"
	for _, args := range []string{flags, "--help"} {
		if o := runStopped(t, args); o.status != exitOK || strings.Contains(o.stderr, "profiles") || strings.Contains(o.stdout, "debug-listen") {
			t.Errorf("%s: got %v", args, o)
		}
	}
	runStopped(t, flags+" --debug-listen 127.0.0.1:0").expect(t, exitOK, "serving profiles")
	runStopped(t, flags+" --debug-listen "+held).expect(t, exitFailed, "cannot bind --debug-listen")
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "localhost:0", "127.0.0.1"} {
		runStopped(t, flags+" --debug-listen "+address).expect(t, exitUsage, "takes a loopback IP address")
	}
}

func TestProfilesAreServed(t *testing.T) {
	var logs strings.Builder
	stop, err := serveProfiles("127.0.0.1:0", slog.New(slog.NewTextHandler(&logs, nil)))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	_, address, _ := strings.Cut(strings.TrimSpace(logs.String()), "address=")
	response, err := http.Get("http://" + address + "/debug/pprof/heap")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Errorf("got %s", response.Status)
	}
}
