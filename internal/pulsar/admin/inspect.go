package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Stores is where a broker keeps metadata, as its configuration spells it.
type Stores struct {
	Local         string `json:"metadataStoreUrl"`
	Configuration string `json:"configurationMetadataStoreUrl"`
	BookKeeper    string `json:"bookkeeperMetadataServiceUri"` // empty if it shares Local
}

// Stores asks the broker behind the admin URL.
func (c *Client) Stores(ctx context.Context) (Stores, error) {
	base, err := c.base(ctx)
	if err != nil {
		return Stores{}, err
	}
	return c.stores(ctx, base)
}

func (c *Client) stores(ctx context.Context, base string) (stores Stores, err error) {
	body, _, err := c.send(ctx, http.MethodGet, base+"/admin/v2/brokers/internal-configuration", nil)
	if err == nil {
		err = json.Unmarshal(body, &stores)
	}
	stores.Configuration = cmp.Or(stores.Configuration, stores.Local)
	return stores, err
}

// Broker is what one active broker says about itself.
type Broker struct {
	Address            string `json:"address"`
	Release            string `json:"release,omitempty"`
	ConfigurationStore string `json:"configurationStore,omitempty"`
	LocalStore         string `json:"localStore,omitempty"`
	// SharesWith is the other cluster whose store it reads, if any.
	SharesWith string `json:"sharesWith,omitempty"`
	// OnOwnStore says that it reads the store of its own cluster's sidecars.
	OnOwnStore bool   `json:"onOwnStore,omitempty"`
	Error      string `json:"error,omitempty"`
}

// Brokers asks each active broker, at its own address.
func (c *Client) Brokers(ctx context.Context) ([]Broker, error) {
	addresses, err := c.ActiveBrokers(ctx)
	if err != nil {
		return nil, err
	}
	slices.Sort(addresses)
	brokers := make([]Broker, len(addresses))
	var group errgroup.Group
	group.SetLimit(16)
	for i, address := range addresses {
		group.Go(func() error {
			bounded, cancel := context.WithTimeout(ctx, 2*versionTimeout)
			defer cancel()
			var err error
			brokers[i], err = c.inspect(bounded, address)
			if err != nil {
				brokers[i] = Broker{Address: address, Error: err.Error()}
			}
			return nil
		})
	}
	return brokers, group.Wait()
}

func (c *Client) inspect(ctx context.Context, address string) (Broker, error) {
	base, err := c.brokerURL(ctx, address)
	if err != nil {
		return Broker{}, err
	}
	release, err := c.release(ctx, base)
	if err != nil {
		return Broker{}, err
	}
	stores, err := c.stores(ctx, base)
	if err != nil {
		return Broker{}, err
	}
	b := Broker{Address: address, Release: release.String(), ConfigurationStore: stores.Configuration, LocalStore: stores.Local}
	beacon, err := c.shown(ctx, address, beaconRoute)
	if owner := BeaconOwner(beacon); owner != c.cluster {
		b.SharesWith = owner
	} else {
		b.OnOwnStore = true
	}
	return b, err
}

// ClusterRecords lists the clusters that this one has a record of.
func (c *Client) ClusterRecords(ctx context.Context) (names []string, err error) {
	err = c.get(ctx, "/v2/clusters", &names)
	return names, err
}
