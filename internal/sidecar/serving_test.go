package sidecar

import (
	"fmt"
	"strings"
	"testing"

	"geosync/internal/status"
	"geosync/internal/status/report"
)

func TestANewSidecarServesOnceItIsNoWorseOffThanItsLeader(t *testing.T) {
	at := func(ready bool, log string, sequence uint64) *status.Sidecar {
		return &status.Sidecar{Ready: ready, Reason: "a bad token", Log: status.Log{ID: log, Sequence: sequence}}
	}
	var start startUp
	for _, step := range []struct {
		own, leader *status.Sidecar
		want        string
	}{
		{at(false, "", 0), nil, "<nil>"},
		{at(false, "", 0), at(false, "a", 9), "<nil>"},
		{at(false, "", 0), at(true, "a", 9), "and it does not: a bad token"},
		{at(true, "a", 4), at(true, "a", 12), "4 of the log's 9 records"},
		{at(true, "a", 9), at(true, "a", 15), "<nil>"},
		{at(true, "b", 2), at(true, "b", 2), "<nil>"},
	} {
		cluster := report.Cluster{Leader: "a", Sidecars: []report.Answer{{API: "a", Status: step.leader}}}
		if got := fmt.Sprint(start.judge(*step.own, cluster)); !strings.Contains(got, step.want) {
			t.Errorf("%+v beside %+v gives %s", step.own, step.leader, got)
		}
	}
	if start.judge(status.Sidecar{}, report.Cluster{Sidecars: []report.Answer{{Error: "tls: x509: unknown authority"}}}) == nil {
		t.Error("a leader that cannot be verified counts as none")
	}
}
