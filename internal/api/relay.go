package api

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"geosync/configs"
)

// A sidecar passes a call on with its token, which the next one checks for itself. A certificate
// or a host cannot be passed on, so it names such a caller, and only its own cluster takes its word.
const (
	hopsHeader    = "Geosync-Hops" // a value for each, with the address that it came from
	callerHeader  = "Geosync-Caller"
	voucherHeader = "Geosync-Voucher"
	// maxHops is to another cluster, to one of its sidecars, and to the leader.
	maxHops = 3

	relayPattern = configs.RelayPath + "/{cluster}/{replica}/"
)

// Relay lets one address stand for all sidecars.
type Relay struct {
	Cluster string
	Replica int
	// Leader returns the URL of another sidecar of this cluster that leads and answers, or "".
	Leader func() string
	Client *Client
}

// RelayWith has calls passed on to other sidecars. Call it before NewHandler.
func (routes *Routes) RelayWith(relay Relay) { routes.relay = &relay }

// inFrontOf adds the relay to a sidecar's routes. It also serves them under the
// path of the outer address, since an ingress need not take that off.
func (routes *Routes) inFrontOf(mux *http.ServeMux) http.Handler {
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		mux.Handle(method+" "+relayPattern, routes.serveRelay(mux))
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		own, _ := routes.gate.Config().Cluster(routes.relay.Cluster)
		switch prefix := own.External.APIPath(); {
		case prefix != "" && r.URL.Path == prefix && r.Method == http.MethodGet:
			http.Redirect(w, r, prefix+"/", http.StatusFound) // the page's links are relative
		case prefix != "" && strings.HasPrefix(r.URL.Path, prefix+"/"):
			http.StripPrefix(prefix, mux).ServeHTTP(w, r)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// serveRelay hands a call to the sidecar that its path names, which may be this one.
func (routes *Routes) serveRelay(own http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name, number := r.PathValue("cluster"), r.PathValue("replica")
		cluster, _ := routes.gate.Config().Cluster(name)
		replica, err := strconv.Atoi(number)
		if err != nil || replica < 0 || replica >= len(cluster.APIs) {
			fail(w, http.StatusNotFound, fmt.Errorf("the file of the sidecar at this address, which is of %s, has no sidecar %.20q of %.200q", routes.relay.Cluster, number, name))
			return
		}
		r = r.Clone(r.Context())
		r.URL.Path = strings.TrimPrefix(r.URL.Path, configs.RelayPath+"/"+name+"/"+number)
		r.URL.RawPath = ""
		if !isRelayed(r.URL.Path) {
			http.NotFound(w, r)
			return
		}
		isSibling := name == routes.relay.Cluster
		if isSibling && replica == routes.relay.Replica {
			own.ServeHTTP(w, r)
			return
		}
		// A stranger could have met any sibling at this address, but no other cluster.
		who, no := routes.gate.admit(r, bearer(r), configs.Reader)
		if no != nil && !isSibling {
			routes.audit(r, who, refused, nil, no)
			fail(w, no.code, fmt.Errorf("this address leads to %s, and passes a call on to %s only for a reader or an operator: %w", routes.relay.Cluster, name, no))
			return
		}
		if no != nil && !routes.gate.isSidecar(r) {
			r.Body = http.MaxBytesReader(w, r.Body, maxOpenBytes)
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(longestCall)) // fails only where there is none
		} else {
			extend(w)
		}
		routes.passOn(w, r, cluster.APIs[replica], who, isSibling)
	}
}

// isRelayed leaves out the routes between siblings, and the relay itself.
func isRelayed(route string) bool {
	if route == "/" {
		return true
	}
	return route == path.Clean(route) && !strings.HasPrefix(route, "/internal/") && !strings.HasPrefix(route, configs.RelayPath)
}

// passToLeader reports whether it has answered an admitted call for the leader.
func (routes *Routes) passToLeader(w http.ResponseWriter, r *http.Request, who configs.Caller) bool {
	if routes.relay == nil {
		return false
	}
	leader := routes.relay.Leader()
	own, _ := routes.gate.Config().Cluster(routes.relay.Cluster)
	if !slices.Contains(own.APIs, leader) { // the store names it, and must not send a token elsewhere
		return false
	}
	routes.passOn(w, r, leader, who, true)
	return true
}

func (routes *Routes) passOn(w http.ResponseWriter, r *http.Request, api string, who configs.Caller, isSibling bool) {
	target, _ := url.Parse(api) // the file's loader has
	hops := len(r.Header.Values(hopsHeader))
	switch {
	case hops >= maxHops:
		fail(w, http.StatusLoopDetected, fmt.Errorf("the call goes round in a circle; check that %s leads to its cluster", api))
		return
	case r.TLS != nil && target.Scheme != "https" && r.Header.Get("Authorization") != "":
		fail(w, http.StatusBadGateway, fmt.Errorf("a token that came with TLS does not go on to %s in the clear", api))
		return
	}
	proxy := httputil.ReverseProxy{
		Transport: routes.relay.Client.http.HTTPClient.Transport,
		ErrorLog:  log.New(serverLog{routes.logger}, "", 0),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(target)
			header := p.Out.Header
			header.Add(hopsHeader, r.RemoteAddr)
			header.Del(callerHeader)
			header.Del(voucherHeader)
			if who.Name != "" {
				header.Set(callerHeader, url.QueryEscape(who.Name))
			}
			if who.Name != "" && isSibling {
				header.Set(voucherHeader, routes.gate.Voucher())
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			fail(w, http.StatusBadGateway, fmt.Errorf("a sidecar of %s cannot reach %s: %w", routes.relay.Cluster, api, plain(err)))
		},
	}
	proxy.ServeHTTP(w, r)
}

func wasPassedOn(r *http.Request) bool { return len(r.Header.Values(hopsHeader)) > 0 }

// byVoucher admits the caller whom the sidecar before this one names.
func (g Gate) byVoucher(callers []configs.Caller, r *http.Request) (configs.Caller, *refusal) {
	name, _ := url.QueryUnescape(r.Header.Get(callerHeader)) // a bad one names nobody
	isVouched := showsSecret(r, voucherHeader, g.Voucher)
	if len(callers) == 0 && name == thisHost.Name && (isVouched || g.isLocal(r)) {
		return thisHost, nil
	}
	for _, caller := range callers {
		if isVouched && caller.Name == name && caller.Certificate != "" {
			return caller, nil
		}
	}
	if len(callers) == 0 && name == "" {
		return configs.Caller{}, errNotThisHost
	}
	if name == "" {
		return configs.Caller{}, errNoCredential
	}
	return configs.Caller{}, refuse(http.StatusUnauthorized, "%.100s is known only to the sidecar that passed the call on, whose word counts "+
		"just in its own cluster, and while that has a leader; call with a token from access or operatorTokenFile, or reach this sidecar itself", name)
}
