package doctor

import (
	"strings"
	"testing"
	"time"

	"geosync/configs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/status"
	"geosync/internal/status/report"
)

func healthy(cfg *configs.Config, name string) Visit {
	s := &status.Sidecar{Cluster: name, Role: status.Leader, Ready: true, Time: time.Now(), Config: cfg.Fingerprint(), Gateway: &status.Gateway{Sessions: 1}}
	return Visit{
		Cluster: report.Elect(report.Cluster{Name: name, Sidecars: []report.Answer{{API: "http://" + name, Status: s}}}),
		Clocks:  []Clock{{}},
		Inspection: &Inspection{
			Store: "zk:zk1:2181/c", Gateways: []string{"gw1:2182", "gw2:2182"},
			Brokers: []admin.Broker{{Address: "b:8080", Release: "4.0.7", ConfigurationStore: "zk:gw2:2182,GW1:2182/c"}},
		},
	}
}

func TestJudge(t *testing.T) {
	type visit struct {
		*Visit
		*status.Sidecar
		broker *admin.Broker
	}
	onOxia := func(configuration, local string) func(visit) {
		return func(v visit) {
			v.Inspection.Store, v.broker.ConfigurationStore, v.broker.LocalStore = "oxia://o:6648/c", configuration, local
		}
	}
	for name, c := range map[string]struct {
		spoil func(visit)
		want  string // the checks that find something
	}{
		"healthy":                   {func(visit) {}, ""},
		"a dead sidecar":            {func(v visit) { v.Sidecars[0].Status, v.Inspection = nil, nil }, "unreachable"},
		"dead brokers":              {func(v visit) { v.Inspection.BrokerError = "refused" }, "unreachable"},
		"brokers that deny access":  {func(v visit) { v.Inspection.BrokerError = auth.ErrDenied.Error() }, "access"},
		"a peer that denies access": {func(v visit) { v.Links = []status.Link{{State: status.Down, Error: auth.ErrDenied.Error()}} }, "access"},
		"a probe that is denied":    {func(v visit) { v.Warnings = []string{"other", status.CannotProbe + " west"} }, "access"},
		"no leader":                 {func(v visit) { v.Visit.Leader = "" }, "leader"},
		"the bypass":                {func(v visit) { v.Bypass = true }, "bypass"},
		"another file":              {func(v visit) { v.Config = "other" }, "configuration"},
		"a refused reload":          {func(v visit) { v.ConfigError = "typo" }, "configuration"},
		"a link that is down": {func(v visit) {
			v.Links = []status.Link{{State: status.Down}, {State: status.CatchingUp, CurrentAsOf: time.Now()}}
		}, "link"},
		"a link that is filling":      {func(v visit) { v.Links = []status.Link{{State: status.CatchingUp}} }, "link"},
		"a stale broker":              {func(v visit) { v.Stale = []string{"b"} }, "watch"},
		"a refreshed broker":          {func(v visit) { v.Watchless = []string{"b"} }, "watch"},
		"locks on the gateway":        {func(v visit) { v.broker.LocalStore = "zk:gw1:2182/c" }, "locks"},
		"a fast clock":                {func(v visit) { v.Clocks[0] = Clock{2 * time.Second, 3 * time.Second} }, "clock"},
		"a slow clock":                {func(v visit) { v.Clocks[0] = Clock{-3 * time.Second, -2 * time.Second} }, "clock"},
		"a slow answer is no skew":    {func(v visit) { v.Clocks[0] = Clock{-4 * time.Second, 4 * time.Second} }, ""},
		"a missing record":            {func(v visit) { v.Inspection.Unrecorded = map[string]string{"west": "acme"} }, "cluster-record"},
		"an old broker":               {func(v visit) { v.broker.Release = "2.11.4" }, "release"},
		"a broker that was not asked": {func(v visit) { *v.broker = admin.Broker{Error: "refused"} }, ""},
		"a direct broker":             {func(v visit) { v.broker.ConfigurationStore = "gw1:2182,zk1/c" }, "gateway drift"},
		"a direct broker, trusted":    {func(v visit) { v.broker.ConfigurationStore, v.Inspection.TrustDeletes = "zk:zk1:2181/c", true }, "gateway"},
		"trust that is left over":     {func(v visit) { v.Inspection.TrustDeletes = true }, "drift"},
		"an alias":                    {func(v visit) { v.broker.ConfigurationStore = "zk:alias:1/c" }, ""},
		"an alias and idle gateways":  {func(v visit) { v.broker.ConfigurationStore, v.Gateway.Sessions = "zk:alias:1/c", 0 }, "gateway drift"},
		"another chroot":              {func(v visit) { v.broker.ConfigurationStore = "zk:gw1:2182" }, "store"},
		"a shared store":              {func(v visit) { v.broker.SharesWith = "west" }, "store"},
		"a split":                     {func(v visit) { v.broker.SharesWith, v.Split.From = "west", "west" }, ""},
		"a wrong name":                {func(v visit) { v.Inspection.BrokerError = admin.ErrWrongName.Error() }, "name"},
		"a cluster that is gone":      {func(v visit) { v.Inspection.Gone = map[string]string{"dr": "acme/orders"} }, "gone"},
		"an observer":                 {func(v visit) { v.Links = []status.Link{{State: status.Observing}} }, ""},
		"Oxia":                        {onOxia("oxia://front:6648/c", "oxia://o:6648/c"), ""},
		"Oxia, locks on the gateway":  {onOxia("oxia://front:6648/c", "oxia://front:6648/c"), "locks"},
		"Oxia, one gateway of two":    {onOxia("oxia://gw1:2182/c", "oxia://o:6648/c"), "gateway"},
		"Oxia, a direct broker":       {onOxia("oxia://o:6648/c", "oxia://o:6648/c"), "gateway drift"},
		"Oxia, another namespace":     {onOxia("oxia://front:6648/d", "oxia://o:6648/c"), "store"},
		"Oxia, an alias beside the gateways' name": {func(v visit) {
			onOxia("oxia://front:6648/c", "oxia://o:6648/c")(v)
			v.Inspection.Brokers = append(v.Inspection.Brokers, admin.Broker{Release: "4.0.7", ConfigurationStore: "oxia://alias:6648/c"})
			v.Gateway.Sessions, v.Inspection.TrustDeletes = 2, true // which may be needed
		}, ""},
		"watch-only": {func(v visit) { v.Inspection.Gateways, v.Inspection.TrustDeletes = nil, true }, ""},
	} {
		cfg := &configs.Config{}
		east := healthy(cfg, "east")
		c.spoil(visit{&east, east.Sidecars[0].Status, &east.Inspection.Brokers[0]})
		verdict := Judge(cfg, []Visit{east, healthy(cfg, "west")})
		var checks []string
		for _, finding := range verdict.Findings {
			checks = append(checks, finding.Check)
			if finding.Fix == "" {
				t.Errorf("%s: %q has no fix", name, finding.Problem)
			}
		}
		if strings.Join(checks, " ") != c.want || verdict.Healthy != (c.want == "") {
			t.Errorf("%s: want %q, got %+v", name, c.want, verdict)
		}
	}
}
