package doctor

import (
	"strings"
	"testing"
)

func TestASidecarThatCannotBeVerifiedNeedsNoStarting(t *testing.T) {
	for reason, want := range map[string]string{
		"connect: connection refused":                                      "geosync run --cluster west --replica 1",
		"tls: failed to verify certificate: x509: certificate has expired": "certFile",
		"clusters.west.security.api.tls.caFile: no such file or directory": "caFile",
	} {
		if got := reachFix("west", 1, reason); !strings.Contains(got, want) {
			t.Errorf("%s: %s", reason, got)
		}
	}
}
