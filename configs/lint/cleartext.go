package lint

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"geosync/configs"
)

// crossesInTheClear reports whether a URL, which may name several hosts, leaves its host with no TLS.
func crossesInTheClear(address string) bool {
	scheme, rest, _ := strings.Cut(address, "://")
	hosts, _, _ := strings.Cut(rest, "/")
	return (scheme == "http" || scheme == "pulsar") && slices.ContainsFunc(strings.Split(hosts, ","), func(hostPort string) bool {
		host := (&url.URL{Host: hostPort}).Hostname()
		ip, err := netip.ParseAddr(host)
		return !strings.EqualFold(host, "localhost") && (err != nil || !ip.IsLoopback())
	})
}

func (c *checker) clearText() {
	hasTokens := c.OperatorTokenFile != "" || slices.ContainsFunc(c.Access, func(caller configs.Caller) bool { return caller.Token.IsSet() })
	find := func(what, cluster, address, fix string) {
		if crossesInTheClear(address) {
			c.report(clearToken, fmt.Sprintf("%s would cross the network in the clear, to %s of %s", what, address, cluster), fix)
		}
	}
	for _, member := range c.Clusters {
		if at := slices.IndexFunc(member.APIs, crossesInTheClear); hasTokens && at >= 0 {
			find("callers' tokens", member.Name, member.APIs[at], "use https:// URLs, with security.api.tls")
		}
		if hasTokens {
			find("callers' tokens", member.Name, member.External.API, "use an https:// URL")
		}
		pulsar := member.Security.Pulsar
		if pulsar.Token.IsSet() || pulsar.OAuth2 != nil {
			find("the token for Pulsar", member.Name, member.Admin, "use the brokers' https:// URL")
			find("the token for Pulsar", member.Name, member.Pulsar, "use the brokers' pulsar+ssl:// URL")
			find("the token for Pulsar", member.Name, member.External.Admin, "use an https:// URL")
			find("the token for Pulsar", member.Name, member.External.Pulsar, "use a pulsar+ssl:// URL")
		}
		if pulsar.OAuth2 != nil {
			find("the OAuth2 secret", member.Name, pulsar.OAuth2.IssuerURL, "use the issuer's https:// URL")
		}
	}
}
