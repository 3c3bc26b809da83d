package setup

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"geosync/internal/display"
	"geosync/internal/pulsar/auth"
	"geosync/internal/store"
)

const (
	apiPort    = 7070
	brokerPort = "6650"
)

// Draft is a file, and what is to be checked in it.
type Draft struct {
	File string `json:"file"`
	// Unknown says what could not be learned.
	Unknown []string `json:"unknown"`
	// Shared has the clusters of each store that several use.
	Shared [][]string `json:"shared"`
}

type writer struct {
	Draft
	text     strings.Builder
	security auth.Settings
	ports    map[string]int // taken on each host
}

// Write does no I/O.
func Write(sites []Site, security auth.Settings) (Draft, error) {
	w := &writer{Draft: Draft{Unknown: []string{}, Shared: [][]string{}}, security: security, ports: map[string]int{}}
	w.comment("", "Every sidecar and every command reads this file. Review it, and then run `geosync plan`.")
	w.text.WriteString("clusters:\n")
	for i, s := range sites {
		if at := slices.IndexFunc(sites[:i], func(other Site) bool { return other.Name == s.Name }); at >= 0 {
			return Draft{}, fmt.Errorf("the brokers at %s and at %s both call their cluster %q; give one URL for each cluster, whose names must differ", sites[at].Admin, s.Admin, s.Name)
		}
		w.cluster(s, sharers(s, sites))
	}
	w.links(sites)
	w.File = w.text.String()
	return w.Draft, nil
}

// sharers returns the clusters of a site's store, itself included.
func sharers(s Site, sites []Site) (names []string) {
	for _, other := range sites {
		shares := other.Origin == s.Origin
		if s.Unread != "" || other.Unread != "" {
			shares = storeOf(other).String() == storeOf(s).String() && slices.Contains(s.Records, other.Name) && slices.Contains(other.Records, s.Name)
		}
		if shares || other.Name == s.Name {
			names = append(names, other.Name)
		}
	}
	return names
}

func storeOf(s Site) store.Address { return store.ReadAddress(s.Configuration) }

// scalar keeps a broker's text a single value.
func scalar(text string) string {
	if plain, err := yaml.Marshal(text); err == nil && string(plain) == text+"\n" {
		return text
	}
	return strconv.Quote(text)
}

func (w *writer) comment(indent, format string, args ...any) {
	w.text.WriteString(indent + "# " + display.Printable(fmt.Sprintf(format, args...)) + "\n")
}

const indent = "    "

func (w *writer) set(key, value string) {
	w.text.WriteString(indent + key + ": " + scalar(value) + "\n")
}

func (w *writer) doubt(s Site, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	w.Unknown = append(w.Unknown, s.Name+": "+text)
	w.comment(indent, "CHECK: %s", text)
}

func (w *writer) cluster(s Site, sharing []string) {
	w.text.WriteString("  " + scalar(s.Name) + ":\n")
	w.stores(s, sharing)
	first, _, _ := strings.Cut(s.Admin, ",")
	address, _ := url.Parse(first) // the brokers have answered there
	if s.Pulsar == "" {
		w.doubt(s, "pulsar is a guess, since the cluster's own record has no broker URL")
		s.Pulsar = "pulsar://" + net.JoinHostPort(address.Hostname(), brokerPort)
	}
	w.comment(indent, "The brokers, which keep this cluster's log. Its peers' sidecars read that here too.")
	w.set("pulsar", s.Pulsar)
	w.set("admin", s.Admin)
	w.doubt(s, "api is a guess; name the host that will run its sidecar, as the other sidecars and the commands reach it")
	w.set("api", "http://"+net.JoinHostPort(address.Hostname(), strconv.Itoa(apiPort+w.ports[address.Hostname()])))
	w.ports[address.Hostname()]++
	w.credentials(s)
	w.comment(indent, "It takes nothing from its peers until you remove this.")
	w.text.WriteString(indent + "observe: true\n")
}

func (w *writer) stores(s Site, sharing []string) {
	switch {
	case len(sharing) > 1 && sharing[0] == s.Name:
		w.Shared = append(w.Shared, sharing)
		w.comment(indent, "It shares this store with %s. Only its own sidecars can run on it.", strings.Join(sharing[1:], ", "))
	case len(sharing) > 1:
		w.comment(indent, "It shares this store with %s. Name a new, empty one here, and run `geosync split --cluster %s --from %[1]s`.", sharing[0], s.Name)
	}
	if s.Unread != "" {
		w.doubt(s, "its store cannot be read from here, so it may be a gateway, need another address or security.store, or be shared: %s", s.Unread)
	} else if s.HasLog {
		w.doubt(s, "a sidecar has run here already, so store may be its gateway; name %s itself", storeOf(s).Kind())
	}
	own := storeOf(s)
	w.set("store", own.String())
	var others store.Address
	for _, text := range []string{s.Local, s.BookKeeper} {
		address := store.ReadAddress(text)
		for _, host := range address.Hosts {
			if !slices.Contains(others.Hosts, host) && (!slices.Contains(own.Hosts, host) || sharing[0] != s.Name) {
				others.Hosts = append(others.Hosts, host)
				others.Namespace = cmp.Or(others.Namespace, address.Namespace)
			}
		}
	}
	if len(others.Hosts) > 0 {
		w.comment(indent, "Where its brokers keep topics and ledgers.")
		w.set("ledgerStore", others.String())
	}
}

func (w *writer) credentials(s Site) {
	var parts []string
	if file := w.security.Token.File; file != "" {
		parts = append(parts, "token: {file: "+strconv.Quote(file)+"}")
	}
	if tls := w.security.TLS; tls != nil && (strings.HasPrefix(s.Admin, "https:") || strings.HasPrefix(s.Pulsar, "pulsar+ssl:")) {
		var files []string
		for _, file := range [][2]string{{"caFile", tls.CAFile}, {"certFile", tls.CertFile}, {"keyFile", tls.KeyFile}} {
			if file[1] != "" {
				files = append(files, file[0]+": "+strconv.Quote(file[1]))
			}
		}
		parts = append(parts, "tls: {"+strings.Join(files, ", ")+"}")
	}
	if s.Authenticates {
		w.doubt(s, "its sidecars need a superuser's credential on their own hosts, and their peers the right to read its log")
	}
	if len(parts) > 0 {
		w.text.WriteString(indent + "security:\n" + indent + "  pulsar: {" + strings.Join(parts, ", ") + "}\n")
	}
}

func (w *writer) links(sites []Site) {
	if len(sites) == 1 {
		w.text.WriteString("links: []\n")
		return
	}
	w.comment("", "Everything, both ways, between every two clusters.")
	w.text.WriteString("links:\n")
	for i, from := range sites {
		for _, to := range sites[i+1:] {
			w.text.WriteString("  - " + scalar(from.Name+" <-> "+to.Name) + "\n")
		}
	}
}
