package configs

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"geosync/internal/display"
	"geosync/internal/store"
)

var (
	hostName = regexp.MustCompile(`^\w[\w.-]*$`)
	numeric  = regexp.MustCompile(`^[\d.]+$`)
	// Pulsar spells some stores with no slashes after the scheme.
	otherStore = regexp.MustCompile(`(?i)^(?:([a-z][a-z0-9+-]*)://|(oxia|etcd|rocksdb|memory|metadata-store):)`)
	// BookKeeper's scheme may name a layout.
	ledgerScheme = regexp.MustCompile(`(?i)^zk[+-][a-z]+://`)
	// In "zk:2181", is zk the scheme or the host?
	hostCalledZK = regexp.MustCompile(`^zk:\d+(?:$|[,/])`)
)

// parseHostPort returns "host:port". With no default, the port is required.
func parseHostPort(text, defaultPort string) (string, *mistake) {
	host, port, err := net.SplitHostPort(text)
	if err != nil {
		host, port, err = net.SplitHostPort(text + ":" + defaultPort)
		if err != nil {
			return "", &mistake{what: "is not in the form host:port"}
		}
	}
	ip, err := netip.ParseAddr(host)
	switch {
	case host == "":
		return "", &mistake{what: "lacks a host"}
	case err != nil && (!hostName.MatchString(host) || numeric.MatchString(host)), display.Printable(host) != host:
		return "", &mistake{what: "has a host that is neither a name nor an IP address"}
	case err == nil && ip.IsUnspecified():
		return "", &mistake{"is not an address that others can reach",
			"name the host; to bind every interface, give `run` --gateway-listen or --api-listen"}
	case port == "":
		return "", &mistake{what: "lacks a port"}
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || number == 0 {
		return "", &mistake{what: "has a port that is not a number from 1 to 65535"}
	}
	return net.JoinHostPort(host, strconv.FormatUint(number, 10)), nil
}

func parseHosts(text, defaultPort string) ([]string, *mistake) {
	var hosts []string
	for part := range strings.SplitSeq(strings.ReplaceAll(text, ";", ","), ",") {
		host, wrong := parseHostPort(strings.TrimSpace(part), defaultPort)
		if wrong != nil {
			return nil, wrong
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

// canonicalAddress makes two spellings of one host:port equal, without asking DNS.
func canonicalAddress(address string) string {
	address = strings.ToLower(address)
	if port, ok := strings.CutPrefix(address, "localhost:"); ok {
		return "127.0.0.1:" + port
	}
	return address
}

func parseStore(text string) (store.Address, *mistake) {
	if hostCalledZK.MatchString(text) {
		return store.Address{}, &mistake{"has the scheme zk and no host", "if the host is called zk, write " + display.Quote("zk:"+text)}
	}
	if rest, ok := cutScheme(text, "oxia://"); ok {
		address, wrong := parseOxia(rest)
		if len(address.Hosts) > 1 {
			return store.Address{}, &mistake{"has several hosts", "Oxia takes one, which may stand for all its servers: write `oxia://HOST:PORT/NAMESPACE`"}
		}
		return address, wrong
	}
	rest, ok := cutScheme(text, "zk:")
	if match := otherStore.FindStringSubmatch(text); !ok && match != nil {
		return store.Address{}, &mistake{
			"has the scheme " + display.Quote(match[1]+match[2]), "geosync supports ZooKeeper and Oxia: write `zk:HOST:PORT` or `oxia://HOST:PORT/NAMESPACE`",
		}
	}
	list, chroot, _ := strings.Cut(strings.TrimPrefix(rest, "//"), "/")
	hosts, wrong := parseHosts(list, "2181")
	if wrong != nil {
		return store.Address{}, wrong
	}
	if chroot == "" {
		return store.Address{Hosts: hosts}, nil
	}
	chroot = strings.TrimSuffix(chroot, "/")
	if strings.Contains(chroot, ",") && strings.Contains(chroot, ":") {
		return store.Address{}, &mistake{what: "has hosts after its chroot"}
	}
	for part := range strings.SplitSeq(chroot, "/") {
		if part == "" || part == "." || part == ".." || display.Printable(part) != part {
			return store.Address{}, &mistake{what: "has a chroot that is not a ZooKeeper path"}
		}
	}
	return store.Address{Hosts: hosts, Chroot: "/" + chroot}, nil
}

func parseOxia(text string) (store.Address, *mistake) {
	list, namespace, _ := strings.Cut(strings.TrimSuffix(text, "/"), "/")
	hosts, wrong := parseHosts(list, "")
	if wrong != nil {
		return store.Address{}, &mistake{wrong.what, "write `oxia://HOST:PORT/NAMESPACE`"}
	}
	if namespace != "" && !hostName.MatchString(namespace) {
		return store.Address{}, &mistake{"has a path that is not the name of a namespace", "write `oxia://HOST:PORT/NAMESPACE`"}
	}
	return store.Address{Hosts: hosts, Namespace: cmp.Or(namespace, store.DefaultNamespace)}, nil
}

// parseLedgerStore also takes BookKeeper's spellings. Only its hosts count, since the brokers say the rest.
func parseLedgerStore(text string) (store.Address, *mistake) {
	text, _ = cutScheme(text, "metadata-store:")
	if rest, ok := cutScheme(text, "oxia://"); ok {
		return parseOxia(rest)
	}
	return parseStore(ledgerScheme.ReplaceAllString(text, "zk://"))
}

func cutScheme(text, scheme string) (string, bool) {
	if len(text) >= len(scheme) && strings.EqualFold(text[:len(scheme)], scheme) {
		return text[len(scheme):], true
	}
	return text, false
}

func parsePulsar(text string) (string, *mistake) {
	for scheme, port := range map[string]string{"pulsar://": "6650", "pulsar+ssl://": "6651"} {
		if rest, ok := cutScheme(text, scheme); ok {
			hosts, wrong := parseHosts(strings.TrimSuffix(rest, "/"), port)
			return scheme + strings.Join(hosts, ","), wrong
		}
	}
	return "", &mistake{what: "does not start with pulsar:// or pulsar+ssl://"}
}

func parseGateway(text string) (string, *mistake) {
	if strings.Contains(text, ",") {
		return "", &mistake{"holds several addresses", "write them as a list, in [brackets]"}
	}
	if strings.Contains(text, "/") {
		return "", &mistake{"has a scheme or a chroot", "give only host:port"}
	}
	return parseHostPort(text, "")
}

// parseHTTP also returns the URL's host:port, with the scheme's port if it has none.
func parseHTTP(text string) (*url.URL, string, *mistake) {
	if strings.Contains(text, ",") {
		return nil, "", &mistake{"holds several addresses", "give one host per URL"}
	}
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return nil, "", &mistake{what: "is not an HTTP URL"}
	}
	if u.User != nil || strings.ContainsAny(text, "?# ") {
		return nil, "", &mistake{what: "has a user, a query, a fragment or a space"}
	}
	defaultPort := "80"
	if u.Scheme == "https" {
		defaultPort = "443"
	}
	address, wrong := parseHostPort(u.Host, defaultPort)
	return u, address, wrong
}

// adminURLs gives a URL for each host of http://a,b/path, as Pulsar's own tools take it.
func adminURLs(text string) (urls []string) {
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		return []string{text}
	}
	list, path, _ := strings.Cut(rest, "/")
	for host := range strings.SplitSeq(strings.ReplaceAll(list, ";", ","), ",") {
		urls = append(urls, scheme+"://"+strings.TrimSpace(host)+"/"+path)
	}
	return urls
}

func parseURL(text string) (string, *mistake) {
	u, _, wrong := parseHTTP(text)
	if wrong != nil {
		return "", wrong
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// ParseAdmin reads an admin URL as the file's key takes it.
func ParseAdmin(text string) (string, error) {
	address, wrong := parseAdmin(text)
	return address, wrong.about(text, "http://broker.example:8080")
}

func parseAdmin(text string) (string, *mistake) {
	if strings.Count(text, "://") > 1 {
		return "", &mistake{"repeats its scheme", "write it as `http://HOST:PORT,HOST:PORT`"}
	}
	var hosts []string
	var last *url.URL
	for _, one := range adminURLs(text) {
		u, _, wrong := parseHTTP(one)
		if wrong != nil {
			return "", wrong
		}
		hosts = append(hosts, u.Host)
		last = u
	}
	return last.Scheme + "://" + strings.Join(hosts, ",") + strings.TrimRight(last.EscapedPath(), "/"), nil
}

func parseAPI(text string) (string, *mistake) {
	u, address, wrong := parseHTTP(text)
	switch {
	case wrong != nil:
		return "", wrong
	case u.Path != "" && u.Path != "/":
		return "", &mistake{"has a path", "give each sidecar's own address, like `api: http://10.0.0.5:7070`, and one that is in front of them all as external.api"}
	}
	return (&url.URL{Scheme: u.Scheme, Host: address}).String(), nil
}
