package holds

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"geosync/configs"
	"geosync/internal/display"
	"geosync/internal/pulsar/admin"
	"geosync/policy"
	"geosync/policy/hold"
)

// Stakes is what a hold's description needs beyond its entry.
type Stakes struct {
	Usage   *admin.Usage
	Loss    *policy.Loss
	Missing []Missing
	Awaited []string // the clusters that have yet to answer its first join
}

// Missing is something that a held change refers to, and how to make it.
type Missing struct{ What, Fix string }

// Broker is what the holds of a cluster ask its brokers.
type Broker interface {
	Describe(context.Context) (policy.Brokers, error)
	Usage(context.Context, policy.Key) (admin.Usage, error)
	Loss(ctx context.Context, key policy.Key, before, after policy.Limits, all bool) (policy.Loss, error)
	Has(context.Context, policy.Reference) (bool, error)
}

// Assessor returns a function that weighs held entries for as long as ctx lasts. Calls may overlap.
func Assessor(ctx context.Context, broker Broker, cfg *configs.Config) func(policy.Place, policy.Entry) Stakes {
	describe := sync.OnceValues(func() (policy.Brokers, error) { return broker.Describe(ctx) })
	return func(p policy.Place, e policy.Entry) (stakes Stakes) {
		view := p.View(e)
		joins := p.Key.HoldsTopics() && e.Doc != nil && (p.Joins(e) || e.Hold == hold.Union)
		ends := p.Key.Kind == policy.PlainTopic && e.Hold == hold.Delete
		if joins || ends || e.Hold == hold.Shadow || e.Hold == hold.Retention || p.Danger(e.Doc, view) != "" {
			if usage, err := broker.Usage(ctx, p.Key); err == nil {
				stakes.Usage = &usage
			}
		}
		if e.Hold == hold.JoinElsewhere {
			stakes.Awaited = p.Awaited(e, cfg.Links.Carrying(p.Key).Mutual(p.Cluster))
		}
		if e.Hold == hold.Missing {
			for _, r := range p.NewReferences(e.Doc, view) {
				if has, err := broker.Has(ctx, r); !has || err != nil {
					stakes.Missing = append(stakes.Missing, describeMissing(r, p.Cluster, cfg))
				}
			}
		}
		if !hold.Approvable(e.Hold) || !p.ChangesLimits(e.Doc, view) {
			return stakes
		}
		brokers, err := describe()
		before, after := p.LimitsOf(brokers, e.Doc), p.LimitsOf(brokers, view)
		if err != nil {
			stakes.Loss = &policy.Loss{Fields: []string{}, Partial: true}
		} else if len(before.Tightened(after)) > 0 {
			loss, _ := broker.Loss(ctx, p.Key, before, after, true) // it is then partial
			loss.Fields = append([]string{}, loss.Fields...)
			stakes.Loss = &loss
		}
		return stakes
	}
}

func describeMissing(r policy.Reference, cluster string, cfg *configs.Config) Missing {
	name := display.ShellWord(r.Name)
	switch r.Need {
	case policy.NeedsRecord:
		return Missing{"a record of the cluster " + name, CreateRecord(cfg, cluster, r.Name)}
	case policy.NeedsGroup:
		return Missing{
			"the resource group " + name,
			fmt.Sprintf("let a link carry resourceGroups, or on %s: pulsar-admin resourcegroups create %s", cluster, name),
		}
	case policy.NeedsStorage:
		return Missing{
			"the storage class " + name,
			fmt.Sprintf("give the brokers of %s a storage that has it, or name persistence under `local` in geosync's file", cluster),
		}
	case policy.NeedsFilter:
		return Missing{
			"the entry filter " + name, fmt.Sprintf("put it in the entryFiltersDirectory of each broker of %s, and restart them", cluster),
		}
	default:
		return Missing{r.Name + " bookies", fmt.Sprintf("add bookies to %s, or name persistence under `local` in geosync's file", cluster)}
	}
}

// CreateRecord returns the command that gives one cluster a record of another.
func CreateRecord(cfg *configs.Config, on, of string) string {
	peer, _ := cfg.Cluster(of)
	peer = peer.Outside()
	if peer.External.Pulsar != "" && peer.External.Admin == "" {
		peer.Admin = "" // the inner one leads elsewhere
	}
	flag := func(name, url, unknown string) string {
		if configs.HasTLS(url) {
			name += "-secure"
		}
		return name + " " + display.ShellWord(cmp.Or(url, unknown))
	}
	urls := flag("--url", peer.Admin, "ADMIN_URL") + " " + flag("--broker-url", peer.Pulsar, "PULSAR_URL")
	if configs.HasTLS(peer.Pulsar) {
		urls += " --tls-enable"
	}
	return fmt.Sprintf("on %s: pulsar-admin clusters create %s %s", on, display.ShellWord(of), urls)
}
