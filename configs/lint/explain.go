package lint

import (
	"slices"
	"strings"

	"geosync/cluster"
	"geosync/configs"
	"geosync/policy"
	"geosync/policy/document"
	"geosync/policy/keyname"
)

// Explanation says where one key flows, and why.
type Explanation struct {
	Key  string `json:"key"`
	Path string `json:"path"`
	Kind string `json:"kind,omitempty"`
	// Local says why the key never leaves its cluster. The lists are then empty.
	Local       string       `json:"local,omitempty"`
	Links       []Decision   `json:"links"`
	Routes      []Flow       `json:"routes"`
	LocalFields []LocalField `json:"localFields"`
}

// Decision is what one link does with a key.
type Decision struct {
	From    string `json:"from"`
	To      string `json:"to"`
	Carries bool   `json:"carries"`
	Rule    string `json:"rule"`
}

// Flow is a shortest route between two clusters. It is empty if there is none.
type Flow struct {
	From  string        `json:"from"`
	To    string        `json:"to"`
	Route cluster.Route `json:"route"`
}

// LocalField names fields of a key that neither leave nor enter some clusters.
type LocalField struct {
	Fields   []string `json:"fields"`
	Clusters []string `json:"clusters"`
	Rule     string   `json:"rule"`
}

// Explain follows a user's KEY through the graph. It fails only if the name is
// neither a path nor one of Pulsar's names.
func Explain(cfg *configs.Config, name string) (Explanation, error) {
	path := keyname.Path(name)
	e := Explanation{Key: keyname.Of(path), Path: path, Links: []Decision{}, Routes: []Flow{}, LocalFields: []LocalField{}}
	key, err := keyname.Parse(name, cfg.OptIn...)
	if err != nil {
		// A stray slash must not make a key that replicates look local.
		if key.Kind == 0 && name != path || strings.HasSuffix(path, "/") || strings.Contains(path, "//") {
			return e, err
		}
		e.Local = whyLocal(key, path)
		return e, nil
	}
	e.Kind = key.Kind.Name()
	for _, link := range cfg.Links {
		e.Links = append(e.Links, Decision{link.From, link.To, link.Filter.Allows(key), rule(link.Filter, key)})
	}
	open := cfg.Links.Carrying(key)
	into := map[string]map[string]cluster.Route{}
	for _, to := range cfg.Names() {
		into[to] = open.RoutesTo(to, "")
	}
	for _, from := range cfg.Names() {
		for _, to := range cfg.Names() {
			if from != to {
				e.Routes = append(e.Routes, Flow{from, to, append(cluster.Route{}, into[to][from]...)})
			}
		}
	}
	for _, member := range cfg.Clusters {
		e.addLocalFields(key, member)
	}
	return e, nil
}

func whyLocal(key policy.Key, path string) string {
	for _, optional := range policy.Optional() {
		if _, ok := policy.ParseKey(path, optional); ok {
			return "it replicates only with `replicate: [" + optional + "]`"
		}
	}
	switch {
	case key.Tenant == "geosync":
		return "the geosync tenant holds each cluster's own log"
	case key.Tenant == "pulsar" || policy.IsSystemTopic(key.Topic):
		return "brokers make it for their own use"
	default:
		return "it is not a kind of object that geosync replicates"
	}
}

func (e *Explanation) addLocalFields(key policy.Key, member configs.Cluster) {
	add := func(fields []string, rule string) {
		at := slices.IndexFunc(e.LocalFields, func(f LocalField) bool { return f.Rule == rule && slices.Equal(f.Fields, fields) })
		switch {
		case len(fields) == 0:
		case at < 0:
			e.LocalFields = append(e.LocalFields, LocalField{fields, []string{member.Name}, rule})
		case !slices.Contains(e.LocalFields[at].Clusters, member.Name):
			e.LocalFields[at].Clusters = append(e.LocalFields[at].Clusters, member.Name)
		}
	}
	builtIn := policy.Place{Key: key, Cluster: member.Name}
	add(slices.DeleteFunc(policy.NamespaceFields(), func(name string) bool { return builtIn.Shares(document.Unit(name)) }), "always")
	if key.Kind != policy.Namespace {
		return
	}
	for _, local := range member.Scope.Local {
		if at := slices.IndexFunc(local.Namespaces, key.Under); at >= 0 {
			add(local.Fields, "local "+local.Namespaces[at])
		}
	}
}
