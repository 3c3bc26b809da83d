package sidecar

import (
	"testing"

	"geosync/configs"
	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
)

func TestNewSecuritySettingsTakeARestartOrNewReaders(t *testing.T) {
	trusting := func(file string) configs.Cluster {
		return configs.Cluster{Security: configs.Security{Pulsar: auth.Settings{TLS: &secret.TLS{CAFile: file}}}}
	}
	was, same, other := trusting("a"), trusting("a"), trusting("b")
	if logAddress(was) != logAddress(same) || logAddress(was) == logAddress(other) {
		t.Error("a peer's readers must be replaced just when its settings change")
	}
	if key := needsRestart(was, same); key != "" {
		t.Errorf("equal settings count as a change of %q", key)
	}
	if key := needsRestart(was, other); key != "security" {
		t.Errorf("other settings count as a change of %q", key)
	}
}
