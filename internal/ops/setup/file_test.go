package setup

import (
	"fmt"
	"strings"
	"testing"

	"geosync/configs"
	"geosync/internal/pulsar/admin"
	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
	"geosync/internal/store"
)

func site(name, storeURL string, origin store.Revision) Site {
	return Site{Admin: "https://" + name + ":8443", Origin: Origin{Revision: origin}, Identity: admin.Identity{
		Name: name, Pulsar: "pulsar+ssl://" + name + ":6651", Stores: admin.Stores{Configuration: storeURL, Local: "zk:local-" + name},
	}}
}

func TestTheFileLoadsAndItsClustersObserve(t *testing.T) {
	security := auth.Settings{Token: secret.Source{File: "/etc/a: b/token"}, TLS: &secret.TLS{CAFile: "/etc/ca.pem"}}
	// The first two reach one store at different addresses, and the last two have one address in two regions.
	sites := []Site{site("east", "zk:a/global", 1), site("true", "b:2184/global", 1), site("null", "b:2184/global", 2)}
	sites[2].Pulsar = ""
	draft, err := Write(sites, security)
	if err != nil {
		t.Fatal(err)
	}
	cfg, err := configs.Parse("geosync.yaml", []byte(draft.File))
	if err != nil {
		t.Fatalf("%v in:\n%s", err, draft.File)
	}
	last := cfg.Clusters[2]
	got := fmt.Sprint(cfg.Names(), len(cfg.Links), draft.Shared, last.Observe, last.Store, last.LedgerStore.Hosts, last.Pulsar, " ", last.Security.Pulsar.Token.File)
	if want := "[east true null] 6 [[east true]] true zk:b:2184/global [local-null:2181]pulsar://null:6650 /etc/a: b/token"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if unknown := strings.Join(draft.Unknown, "\n"); !strings.Contains(unknown, "null: pulsar is a guess") {
		t.Errorf("it does not know:\n%s", unknown)
	}
}

func TestABrokersTextStaysText(t *testing.T) {
	odd := site("east", "zk:a", 1)
	odd.Pulsar, odd.Unread = "pulsar://a:6650\n    gateway: b:1", "refused\n    observe: false"
	draft, _ := Write([]Site{odd}, auth.Settings{})
	if strings.Contains(draft.File, "\n    gateway") || strings.Contains(draft.File, "\n    observe: false") {
		t.Error(draft.File)
	}
	if _, err := Write([]Site{odd, odd}, auth.Settings{}); err == nil {
		t.Error("one cluster is there twice")
	}
}
