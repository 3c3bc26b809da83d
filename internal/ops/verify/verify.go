// Package verify proves that linked clusters hold the same documents.
//
// Both ends of a link read their real stores and give a digest per tenant, then
// one per key of the tenants that differ. Those keys are sampled until each is
// explained, or has stayed different for one cause.
package verify

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"geosync/cluster"
)

// Report is the outcome of a verification. The JSON names are a contract with scripts.
type Report struct {
	// Equal says that every link was compared, and none has a difference.
	Equal bool         `json:"equal"`
	Links []LinkResult `json:"links"`
	// Repairs are those that were made or, in a dry run, would be.
	Repairs  []Repair `json:"repairs"`
	Warnings []string `json:"warnings"`
	// Stale says which brokers may not serve what their stores hold.
	Stale []string `json:"stale,omitempty"`
}

// LinkResult is the outcome for one direction.
type LinkResult struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Error string `json:"error,omitempty"` // why it could not be compared
	Keys  int    `json:"keys"`            // the source's documents that it carries
	// These count the keys that are unequal for a good reason.
	Held        int          `json:"held"`
	Own         int          `json:"own"` // written on the target, with no way back
	InFlight    int          `json:"inFlight"`
	Differences []Difference `json:"differences"`
}

// Difference is a key that is not on a cluster as it should be.
type Difference struct {
	Key     string  `json:"key"`
	Path    string  `json:"path"`
	Cluster string  `json:"cluster"`
	Cause   Cause   `json:"cause"`
	Reason  string  `json:"reason"`
	Missing bool    `json:"missing"`
	Extra   bool    `json:"extra"`
	Fields  []Field `json:"fields"`
	deletes bool    // merging the skipped change would delete the key
}

// Field is a setting as JSON, with secrets redacted, or empty where it is unset.
// Expected comes from the cluster's own log for Drift, and otherwise from the source.
type Field struct {
	Field    string `json:"field"`
	Expected string `json:"expected"`
	Found    string `json:"found"`
}

// Verifier compares clusters along links.
type Verifier struct {
	Graph cluster.Graph
	Open  func(ctx context.Context, cluster string) (Site, error)
	// Fields asks for the differing settings, which takes a reader's rights.
	Fields bool
}

// Verify compares these links, side by side, and changes nothing.
func (v Verifier) Verify(ctx context.Context, links []cluster.Link) Report {
	return v.verify(ctx, links, patience)
}

func (v Verifier) verify(ctx context.Context, links []cluster.Link, patience time.Duration) Report {
	sites := map[string]func() (Site, error){}
	for _, link := range links {
		for _, name := range []string{link.From, link.To} {
			sites[name] = sync.OnceValues(func() (Site, error) { return v.Open(ctx, name) })
		}
	}
	report := Report{Links: make([]LinkResult, len(links)), Repairs: []Repair{}}
	warnings := make([]string, len(links))
	var work sync.WaitGroup
	for i, link := range links {
		work.Go(func() {
			c := comparison{
				graph: v.Graph, link: link, patience: patience,
				result: LinkResult{From: link.From, To: link.To, Differences: []Difference{}},
			}
			var err error
			c.source, err = sites[link.From]()
			if err == nil {
				c.target, err = sites[link.To]()
			}
			if err == nil {
				err = c.run(ctx)
			}
			slices.SortFunc(c.result.Differences, func(a, b Difference) int { return cmp.Compare(a.Path, b.Path) })
			if err != nil {
				c.result.Error = err.Error()
			} else if v.Fields {
				if err := c.addFields(ctx); err != nil {
					warnings[i] = fmt.Sprintf("link %s: cannot show the fields: %v", link, err)
				}
			}
			report.Links[i] = c.result
		})
	}
	work.Wait()
	report.Warnings = slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
	report.Equal = !slices.ContainsFunc(report.Links, func(l LinkResult) bool { return l.Error != "" || len(l.Differences) > 0 })
	return report
}
