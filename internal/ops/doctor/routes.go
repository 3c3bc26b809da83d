package doctor

import (
	"slices"

	"geosync/internal/pulsar/admin"
	"geosync/internal/store"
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
	own, used := store.ReadAddress(v.Inspection.Store), store.ReadAddress(broker.ConfigurationStore)
	gateways := v.Inspection.Gateways
	sessions, isWhole := gatewaySessions(v)
	switch {
	case broker.Error != "":
		return unasked
	case broker.SharesWith != "":
		return sharedStore
	case len(used.Hosts) == 0 || used.Chroot != own.Chroot || used.Namespace != own.Namespace:
		return otherStore
	case len(gateways) == 0:
		return onStore
	case len(used.Among(gateways).Hosts) == len(used.Hosts):
		return onGateway
	case used.Meets(own.Hosts) || isWhole && sessions == 0:
		return onStore
	case own.IsOxia() && standsForGateways(v.Inspection.Brokers, broker.ConfigurationStore, sessions):
		return onGateway
	default:
		return unnamed
	}
}

// standsForGateways reports whether an address is that of all brokers, and the gateways have as many clients.
func standsForGateways(brokers []admin.Broker, address string, sessions int) bool {
	differs := func(b admin.Broker) bool { return b.ConfigurationStore != address }
	return !slices.ContainsFunc(brokers, differs) && sessions >= len(brokers)
}

// move says how to put a broker on the gateway or, with none, on the store.
func (i Inspection) move() string {
	wanted := i.Store
	if len(i.Gateways) > 0 {
		wanted = store.ReadAddress(i.Store).Through(i.Gateways).String()
	}
	return "set its configurationMetadataStoreUrl to " + wanted + ", and restart it"
}

// addresses finds what is wrong with the way in which a broker names the gateway.
func (r *Report) addresses(v Visit, broker admin.Broker, way string) {
	local, used := store.ReadAddress(broker.LocalStore), store.ReadAddress(broker.ConfigurationStore)
	gateways := v.Inspection.Gateways
	if local.Meets(gateways) || way == onGateway && local.Meets(used.Hosts) {
		harm := "which hides the end of a session from it"
		if local.IsOxia() {
			harm = "where loading the log can wait behind the write that needs it"
		}
		r.find(v.Name, "locks", "set its metadataStoreUrl to "+local.Kind()+" itself, and restart it",
			"broker %s keeps its locks on the gateway, %s", broker.Address, harm)
	}
	if used.IsOxia() && len(gateways) > 1 && used.Meets(gateways) {
		r.find(v.Name, "gateway", v.Inspection.move(), "broker %s knows only the gateway %s, and cannot turn to another", broker.Address, used.Hosts[0])
	}
}

// routes finds the brokers that bypass the gateway, and holds the rule for
// deletes against them.
func (r *Report) routes(v Visit) {
	seen := v.Inspection
	ways := map[string]int{}
	for _, broker := range seen.Brokers {
		way := wayOf(v, broker)
		r.addresses(v, broker, way)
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

// gatewaySessions counts the gateways' clients, whatever names they use. The count is whole if every sidecar answered.
func gatewaySessions(v Visit) (count int, isWhole bool) {
	isWhole = true
	for _, answer := range v.Sidecars {
		isWhole = isWhole && answer.Status != nil
		if answer.Status != nil && answer.Status.Gateway != nil {
			count += answer.Status.Gateway.Sessions
		}
	}
	return count, isWhole
}
