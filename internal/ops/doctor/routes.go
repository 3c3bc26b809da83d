package doctor

import (
	"slices"
	"strings"

	"geosync/internal/pulsar/admin"
)

// The ways in which a broker reaches its configuration.
const (
	unasked     = "not asked"
	sharedStore = "on a shared store"
	otherStore  = "on another store"
	onStore     = "on the store"
	onGateway   = "on the gateway"
	unnamed     = "at an address that the file lacks"
)

func wayOf(v Visit, broker admin.Broker) string {
	store, chroot := admin.SplitZooKeeperURL(v.Inspection.Store)
	gateways := v.Inspection.gateways()
	switch hosts, path := admin.SplitZooKeeperURL(broker.ConfigurationStore); {
	case broker.Error != "":
		return unasked
	case broker.SharesWith != "":
		return sharedStore
	case len(hosts) == 0 || path != chroot:
		return otherStore
	case len(gateways) == 0:
		return onStore
	case len(admin.Among(slices.Clone(hosts), gateways)) == len(hosts):
		return onGateway
	case len(admin.Among(hosts, store)) > 0 || gatewaysAreIdle(v):
		return onStore
	default:
		return unnamed
	}
}

func (i Inspection) gateways() []string {
	hosts, _ := admin.SplitZooKeeperURL(strings.Join(i.Gateways, ","))
	return hosts
}

// move says how to put a broker on the gateway or, with none, on the store.
func (i Inspection) move() string {
	wanted := i.Store
	if _, chroot := admin.SplitZooKeeperURL(i.Store); len(i.Gateways) > 0 {
		wanted = "zk:" + strings.Join(i.Gateways, ",") + chroot
	}
	return "set its configurationMetadataStoreUrl to " + wanted + ", and restart it"
}

// routes finds the brokers that bypass the gateway, and holds the rule for
// deletes against them.
func (r *Report) routes(v Visit) {
	seen, ways := v.Inspection, map[string]int{}
	for _, broker := range seen.Brokers {
		if local, _ := admin.SplitZooKeeperURL(broker.LocalStore); len(admin.Among(local, seen.gateways())) > 0 {
			r.find(v.Name, "locks", "set its metadataStoreUrl to ZooKeeper itself, and restart it",
				"broker %s keeps its locks on the gateway, which hides the end of a session from it", broker.Address)
		}
		way := wayOf(v, broker)
		ways[way]++
		switch {
		case way == sharedStore && broker.SharesWith != v.split().From:
			r.find(v.Name, "store", "geosync split --cluster "+v.Name+" --from "+broker.SharesWith,
				"broker %s shares its configuration store with %s", broker.Address, broker.SharesWith)
		case way == otherStore:
			r.find(v.Name, "store", seen.move()+"; or correct store in the file",
				"broker %s keeps its configuration in %s, which is not %s", broker.Address, broker.ConfigurationStore, seen.Store)
		case way == onStore && len(seen.Gateways) > 0:
			r.find(v.Name, "gateway", seen.move(), "broker %s bypasses the gateway, so its writes are logged only afterwards: it uses %s",
				broker.Address, broker.ConfigurationStore)
		case way == unnamed:
			r.note(v.Name, "broker %s uses %s, which the file names neither as the gateway nor as the store",
				broker.Address, broker.ConfigurationStore)
		}
	}
	switch isShared := len(v.split().With) > 0; {
	case isShared: // it trusts deletes meanwhile, whatever the file says
	case ways[onStore] > 0 && !seen.TrustDeletes:
		r.find(v.Name, "drift", "set `drift: {deletes: trust}` for this cluster while any broker goes straight to the store",
			"a delete through a broker that goes straight to the store is undone")
	case ways[onGateway] > 0 && ways[onGateway] == len(seen.Brokers) && seen.TrustDeletes:
		r.find(v.Name, "drift", "remove `drift: {deletes: trust}` for this cluster",
			"every broker uses the gateway, yet a znode that is deleted straight in the store is deleted on every peer")
	}
}

// gatewaysAreIdle proves, whatever the names, that no broker uses a gateway.
func gatewaysAreIdle(v Visit) bool {
	for _, answer := range v.Sidecars {
		if s := answer.Status; s == nil || s.Gateway != nil && s.Gateway.Sessions > 0 {
			return false
		}
	}
	return true
}
