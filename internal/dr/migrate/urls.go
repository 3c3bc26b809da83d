package migrate

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"geosync/configs"
	"geosync/internal/pulsar/admin"
)

// ParseURLs sorts URLs by their schemes.
func ParseURLs(given []string) (u admin.ClusterURLs, err error) {
	places := map[string]*string{"pulsar": &u.Broker, "pulsar+ssl": &u.BrokerTLS, "http": &u.Web, "https": &u.WebTLS}
	for _, text := range given {
		scheme, _, _ := strings.Cut(text, "://")
		switch place := places[scheme]; {
		case place == nil:
			return u, fmt.Errorf("%q is not a URL like pulsar://HOST:PORT; the other schemes are pulsar+ssl, http and https", text)
		case *place != "":
			return u, fmt.Errorf("there are two %s URLs; write several hosts like %[1]s://A:PORT,B:PORT", scheme)
		default:
			*place = text
		}
	}
	return u, checkURLs(u)
}

// checkURLs refuses what no client could use. Any of them may be empty.
func checkURLs(u admin.ClusterURLs) error {
	for _, want := range [][2]string{{u.Broker, "pulsar"}, {u.BrokerTLS, "pulsar+ssl"}, {u.Web, "http"}, {u.WebTLS, "https"}} {
		if want[0] == "" {
			continue
		}
		hosts, ok := strings.CutPrefix(want[0], want[1]+"://")
		for host := range strings.SplitSeq(hosts, ",") {
			if parsed, err := url.Parse("//" + host); !ok || err != nil || parsed.Hostname() == "" || parsed.User != nil {
				return fmt.Errorf("%q is not a URL like %s://HOST:PORT", want[0], want[1])
			}
		}
	}
	return nil
}

// urlsOf prefers what the operator gave, then an outer address, then green's record of itself, then the file.
func urlsOf(given, record admin.ClusterURLs, file configs.Cluster) admin.ClusterURLs {
	file = file.Outside()
	fallback := admin.ClusterURLs{Broker: file.Pulsar}
	if configs.HasTLS(file.Pulsar) {
		fallback = admin.ClusterURLs{BrokerTLS: file.Pulsar}
	}
	if file.External.Pulsar != "" { // the record then has inner addresses, which on blue may be blue's
		record = fallback
		if configs.HasTLS(file.External.Admin) {
			record.WebTLS = file.External.Admin
		} else {
			record.Web = file.External.Admin
		}
	}
	urls := admin.ClusterURLs{Web: cmp.Or(given.Web, record.Web), WebTLS: cmp.Or(given.WebTLS, record.WebTLS)}
	// The two that clients follow go together: a private one must not slip in beside a given one.
	for _, from := range []admin.ClusterURLs{given, record, fallback} {
		if urls.Broker == "" && urls.BrokerTLS == "" {
			urls.Broker, urls.BrokerTLS = from.Broker, from.BrokerTLS
		}
	}
	return urls
}

// leadsTo reports whether clients would be sent to a host and port that one of these URLs names.
func leadsTo(urls admin.ClusterURLs, others ...string) bool {
	hosts := func(urls ...string) (all []string) {
		for _, text := range urls {
			if _, list, ok := strings.Cut(strings.ToLower(text), "://"); ok {
				all = append(all, strings.Split(strings.TrimRight(list, "/"), ",")...)
			}
		}
		return all
	}
	own := hosts(urls.Broker, urls.BrokerTLS)
	return slices.ContainsFunc(own, func(host string) bool { return slices.Contains(hosts(others...), host) })
}
