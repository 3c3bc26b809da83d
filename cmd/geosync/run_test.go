package main

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
)

// runFile sets a configuration with two sidecars for east and a watch-only
// west. The test holds every address in it, so a sidecar can bind none.
func runFile(t *testing.T) (secondGateway, secondAPI string) {
	t.Helper()
	var held []any
	for range 8 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		held = append(held, listener.Addr().String())
	}
	t.Setenv("GEOSYNC_CONFIG", writeConfig(t, fmt.Sprintf(`clusters:
  east: {gateway: ["%s", "%s"], api: ["http://%s", "http://%s"], store: "%s/east", pulsar: "pulsar://%s", admin: "http://%s"}
  west: {api: "http://%s", store: "%[5]s/west", pulsar: "pulsar://%[5]s", admin: "http://%[5]s"}
links: []
`, held...)))
	return held[1].(string), held[3].(string)
}

// runStopped runs a sidecar that has been told to stop already.
func runStopped(t *testing.T, flags string) outcome {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	var stdout, stderr strings.Builder
	status := execute(ctx, strings.Fields("run "+flags), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func TestRunRefusesWrongFlags(t *testing.T) {
	runFile(t)
	for flags, want := range map[string]string{
		"":                            "--cluster is required",
		"--cluster east --replica 2":  "cluster east lists 2 sidecars",
		"--cluster east --replica -1": "--replica -1 is out of range",
		"--cluster west --gateway-listen 127.0.0.1:0": "needs a gateway for cluster west",
		"--cluster east --api-listen 7070":            `cannot listen on "7070"`,
		"--cluster east --gateway-listen 2182":        `cannot listen on "2182"`,
		"--cluster east --log-level loud":             `unknown --log-level "loud"`,
	} {
		runStopped(t, flags).expect(t, exitUsage, want)
	}
}

func TestRunBindsItsReplicasAddressesUnlessTold(t *testing.T) {
	gateway, api := runFile(t)
	flags := "--cluster east --replica 1"
	runStopped(t, flags).expect(t, exitFailed, "cannot bind the api", api, "--api-listen chooses")
	flags += " --api-listen 127.0.0.1:0"
	runStopped(t, flags).expect(t, exitFailed, "cannot bind the gateway", gateway, "--gateway-listen chooses")
	runStopped(t, flags+" --gateway-listen 127.0.0.1:0").expect(t, exitOK, "msg=listening cluster=east replica=1")
}

func TestRunLogsAtTheLevelAndInTheFormAsked(t *testing.T) {
	runFile(t)
	const flags = "--cluster west --api-listen 127.0.0.1:0"
	runStopped(t, flags+" --output json").expect(t, exitOK, `"msg":"listening"`, `"gateway":"none"`)
	if o := runStopped(t, flags+" --log-level warn"); o.status != exitOK || strings.Contains(o.stderr, "INFO") {
		t.Errorf("got %v", o)
	}
}

func TestRunTakesEveryFlagFromTheEnvironment(t *testing.T) {
	_, api := runFile(t)
	t.Setenv("GEOSYNC_CLUSTER", "east")
	t.Setenv("GEOSYNC_REPLICA", "1\n")
	t.Setenv("GEOSYNC_API", "http://for-commands.invalid")
	runStopped(t, "").expect(t, exitFailed, "cannot bind the api", api)
	runStopped(t, "--replica 5").expect(t, exitUsage, "--replica 5 is out of range")
	t.Setenv("GEOSYNC_API_LISTEN", "127.0.0.1:0")
	t.Setenv("GEOSYNC_GATEWAY_LISTEN", "127.0.0.1:0")
	t.Setenv("GEOSYNC_OUTPUT", "json")
	runStopped(t, "").expect(t, exitOK, `"replica":1`)
	t.Setenv("GEOSYNC_LOG_LEVEL", "loud")
	runStopped(t, "").expect(t, exitUsage, `unknown --log-level "loud"`)
}

func TestReplicaAutoTakesTheNumberThatEndsTheHostsName(t *testing.T) {
	for host, want := range map[string]string{
		"geosync-0": "0 <nil>", "east2-geosync-12": "12 <nil>", "sidecar01": "1 <nil>", "geosync-1.headless.zone3": "1 <nil>",
		"geosync.zone3": `this is "geosync.zone3"`, "": `this is ""`,
	} {
		if got := fmt.Sprint(parseReplica("auto", host)); !strings.HasSuffix(got, want) {
			t.Errorf("%q gives %s", host, got)
		}
	}
}
