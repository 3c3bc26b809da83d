package lab

import (
	"slices"
	"strings"
	"time"
)

// Route is all that one cluster dials to reach another.
//
// A lookup sends a Pulsar client on to the broker's advertised address, past any proxy in front of it.
// So each broker advertises its proxy as a listener, which the client has to ask for by name.
type Route struct {
	ListenerName string
	Brokers      []*Proxy
	Admin        *Proxy
	APIs         []*Proxy
}

// newRoute must be called before the brokers of to start.
func (l *Lab) newRoute(from, to *Cluster) (r *Route, err error) {
	r = &Route{ListenerName: "from-" + from.Name}
	r.Admin, err = l.NewProxy(to.Brokers[0].WebAddr)
	if err != nil {
		return nil, err
	}
	for _, b := range to.Brokers {
		p, err := l.NewProxy(b.Addr)
		if err != nil {
			return nil, err
		}
		r.Brokers = append(r.Brokers, p)
		b.listeners = append(b.listeners, r.ListenerName+":pulsar://"+p.Addr)
	}
	for _, api := range to.APIAddrs {
		p, err := l.NewProxy(api)
		if err != nil {
			return nil, err
		}
		r.APIs = append(r.APIs, p)
	}
	return r, nil
}

// ServiceURL is for a Pulsar client that also sets ListenerName.
func (r *Route) ServiceURL() string { return "pulsar://" + strings.Join(addrsOf(r.Brokers), ",") }

// AdminURL leads to the first broker's web service.
func (r *Route) AdminURL() string { return "http://" + r.Admin.Addr }

// Proxies lists every proxy of the route.
func (r *Route) Proxies() []*Proxy { return slices.Concat(r.Brokers, r.APIs, []*Proxy{r.Admin}) }

func addrsOf(proxies []*Proxy) []string {
	var addrs []string
	for _, p := range proxies {
		addrs = append(addrs, p.Addr)
	}
	return addrs
}

// Route returns the way from one cluster to another. It panics unless they are two of the federation's.
func (f *Federation) Route(from, to string) *Route {
	r, ok := f.routes[[2]string{from, to}]
	if !ok {
		panic("lab: no route from " + from + " to " + to)
	}
	return r
}

func (f *Federation) between(a, b string) []*Proxy {
	return append(f.Route(a, b).Proxies(), f.Route(b, a).Proxies()...)
}

// Cut resets and refuses all connections between two clusters, whichever of them dials.
func (f *Federation) Cut(a, b string) {
	for _, p := range f.between(a, b) {
		p.Cut()
	}
}

// Blackhole makes all connections between two clusters go silent.
func (f *Federation) Blackhole(a, b string) error { return each(f.between(a, b), (*Proxy).Blackhole) }

// Heal ends a cut or a black hole between two clusters.
func (f *Federation) Heal(a, b string) error { return each(f.between(a, b), (*Proxy).Heal) }

// SetDelay sets the one-way latency between two clusters.
func (f *Federation) SetDelay(a, b string, oneWay time.Duration) {
	for _, p := range f.between(a, b) {
		p.SetDelay(oneWay)
	}
}
