// Package syncs waits until a cluster has one write, or all that its sources had.
package syncs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"geosync/configs"
	"geosync/internal/api"
	"geosync/internal/wait"
	"geosync/policy/keyname"
	"geosync/synchronizer/causal"
)

// The routes. Sidecars call the last two on each other.
var (
	SyncRoute = api.Route[Sync, Synced]{
		Path: "/v1/sync", Shared: true, Optional: true, Does: "Waits until this cluster has one write, or all that its sources had.",
	}
	HopRoute = api.Route[Hop, causal.Verdict]{
		Path: "/v1/sync/hop", Shared: true, Does: "Waits for one step of another sidecar's sync.",
	}
	NotifyRoute = api.Route[struct{}, Notified]{
		Path: "/v1/sync/notify", Shared: true, Does: "Waits until this sidecar's brokers have been sent every change so far.",
	}
)

const (
	// notifyLimit is how long a dead sidecar may delay a sync. Its brokers have
	// left it, and are told what they missed when they reconnect.
	notifyLimit = 500 * time.Millisecond
	maxWaiting  = 512
	retryPause  = 200 * time.Millisecond
)

// Sync asks for one write or, with no token, for all so far.
type Sync struct {
	Token          *string `json:"token,omitempty"`
	TimeoutSeconds float64 `json:"timeoutSeconds,omitempty"` // 30 by default
	// StoreOnly waits for nothing that is mirrored.
	StoreOnly bool `json:"storeOnly,omitempty"`
}

// Hop is a wait on this cluster, or on one that it reads from, directly or not.
type Hop struct {
	causal.Wait
	Cluster string `json:"cluster,omitempty"` // this one by default
}

// Notified counts the brokers that a gateway cannot tell, since they have no watch.
type Notified struct {
	Unwatched int `json:"unwatched,omitempty"`
}

// Synced is a sync that succeeded.
type Synced struct {
	Cluster string  `json:"cluster"`
	Key     string  `json:"key,omitempty"` // the token's
	Seconds float64 `json:"seconds"`
	// Holds counts the keys whose changes have arrived and are held.
	Holds int `json:"holds"`
}

// Service serves one sidecar's syncs.
type Service struct {
	Cluster string
	Replica int
	Config  func() *configs.Config
	Client  *api.Client
	Wait    func(context.Context, causal.Wait) error
	// Notify returns once this sidecar's brokers have been sent every change so far.
	Notify func(context.Context) Notified
	Holds  func() int

	waiting atomic.Int64
}

// Serve adds the routes.
func (svc *Service) Serve(routes *api.Routes) {
	api.Handle(routes, SyncRoute, svc.Sync)
	api.Handle(routes, HopRoute, func(ctx context.Context, hop Hop) (causal.Verdict, error) {
		w := hop.Wait
		// The leader looks at a wait under its lock, and the caller may be anybody.
		if w.Latest != "" || len(w.Sources) > len(svc.Config().Clusters) || w.Token != nil && len(w.Token.Stamps) > causal.MaxStamps {
			return causal.Verdict{}, errors.New("no sidecar asks for that")
		}
		if err := svc.enter(); err != nil {
			return causal.Verdict{}, err
		}
		defer svc.waiting.Add(-1)
		ctx, cancel := causal.Limit(ctx, w.Seconds)
		defer cancel()
		return svc.on(ctx, svc.Config(), cmp.Or(hop.Cluster, svc.Cluster), w), nil
	})
	api.Handle(routes, NotifyRoute, func(ctx context.Context, _ struct{}) (Notified, error) {
		ctx, cancel := context.WithTimeout(ctx, svc.notifyLimit(svc.Config()))
		defer cancel()
		return svc.Notify(ctx), nil
	})
}

func (svc *Service) enter() error {
	if svc.waiting.Add(1) > maxWaiting {
		svc.waiting.Add(-1)
		return fmt.Errorf("%d syncs are waiting already", maxWaiting)
	}
	return nil
}

func verdictOf(err error) causal.Verdict {
	if timeout, ok := errors.AsType[causal.Timeout](err); ok {
		return causal.Verdict{Reason: string(timeout)}
	} else if err != nil {
		return causal.Verdict{Final: true, Reason: err.Error()}
	}
	return causal.Verdict{Done: true}
}

// Sync returns once the store shows what was asked for, and the brokers have been told.
func (svc *Service) Sync(ctx context.Context, request Sync) (result Synced, err error) {
	if err := svc.enter(); err != nil {
		return result, err
	}
	defer svc.waiting.Add(-1)
	began := time.Now()
	cfg := svc.Config()
	waiting, cancel := causal.Limit(ctx, request.TimeoutSeconds)
	defer cancel()
	if request.Token == nil {
		err = svc.everything(waiting, cfg, cfg.MirrorsAny() && !request.StoreOnly)
	} else {
		var token causal.Token
		token, err = causal.ParseToken(*request.Token)
		if err == nil {
			result.Key = keyname.Of(token.Path)
			err = svc.write(waiting, cfg, token)
		}
	}
	if err == nil {
		err = svc.Wait(waiting, causal.Wait{Heard: true, Unwatched: svc.notify(ctx, cfg)})
	}
	if err != nil {
		return result, err
	}
	result.Cluster = svc.Cluster
	result.Holds = svc.Holds()
	result.Seconds = time.Since(began).Seconds()
	return result, nil
}

// From returns once this cluster has all that the store of one source had.
func (svc *Service) From(ctx context.Context, source string) error {
	if verdict := svc.on(ctx, svc.Config(), source, causal.Wait{Adopted: true}); !verdict.Done {
		return errors.New(verdict.Reason)
	}
	return svc.Wait(ctx, causal.Wait{Sources: []string{source}})
}

func (svc *Service) write(ctx context.Context, cfg *configs.Config, token causal.Token) error {
	route := cfg.Links.Carrying(token.Key()).Between(token.Origin, svc.Cluster)
	w := causal.Wait{Token: &token}
	if route == nil { // it may have come before the links were changed
		if verdict := svc.peek(ctx, cfg, svc.Cluster, w); !verdict.Final && !verdict.Done {
			return fmt.Errorf("filtered out: no links carry %s from %s to %s; see `geosync check --explain`",
				keyname.Of(token.Path), token.Origin, svc.Cluster)
		}
	} else if len(route) > 1 {
		w.Sources = route[len(route)-2 : len(route)-1]
	}
	err := svc.Wait(ctx, w)
	if _, late := errors.AsType[causal.Timeout](err); late {
		for hop := 1; hop < len(route)-1; hop++ { // the first relay that lacks it is the one to name
			verdict := svc.peek(ctx, cfg, route[hop], causal.Wait{Token: &token, Sources: route[hop-1 : hop]})
			if !verdict.Final && !verdict.Done {
				return causal.Timeout(verdict.Reason)
			}
		}
	}
	return err
}

// peek asks how a wait stands now.
func (svc *Service) peek(ctx context.Context, cfg *configs.Config, cluster string, w causal.Wait) causal.Verdict {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Millisecond)
	defer cancel()
	return svc.on(ctx, cfg, cluster, w)
}

// everything has the links catch up from the far end, so that relays are covered.
func (svc *Service) everything(ctx context.Context, cfg *configs.Config, mirrored bool) error {
	direct := map[string]causal.Wait{}
	steps := []map[string]causal.Wait{direct}
	for _, round := range cfg.Links.Rounds(svc.Cluster) {
		step := map[string]causal.Wait{}
		for _, link := range round {
			step[link.To] = causal.Wait{Sources: append(step[link.To].Sources, link.From)}
			// The mirror, and a cluster with no gateway, log an admin call only after it was answered.
			if source, _ := cfg.Cluster(link.From); len(source.Gateways) == 0 || mirrored {
				direct[link.From] = causal.Wait{Adopted: len(source.Gateways) == 0, Sighted: mirrored}
			}
			// So that a paused link fails it at once, and one that is down is named.
			if mirrored && link.To == svc.Cluster {
				direct[link.To] = step[link.To]
			}
		}
		steps = append(steps, step)
	}
	if mirrored {
		steps = append(steps, map[string]causal.Wait{svc.Cluster: {Copied: true}})
	}
	for _, step := range steps {
		if err := svc.together(ctx, cfg, step); err != nil {
			return err
		}
	}
	return nil
}

// together runs one wait on each of several clusters.
func (svc *Service) together(ctx context.Context, cfg *configs.Config, waits map[string]causal.Wait) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	verdicts := make(chan causal.Verdict, len(waits))
	for cluster, w := range waits {
		go func() { verdicts <- svc.on(ctx, cfg, cluster, w) }()
	}
	var missing []string
	for range waits {
		if verdict := <-verdicts; verdict.Final {
			return errors.New(verdict.Reason)
		} else if !verdict.Done {
			missing = append(missing, verdict.Reason)
		}
	}
	slices.Sort(missing)
	if len(missing) > 0 {
		return causal.Timeout(strings.Join(missing, "; "))
	}
	return nil
}

// on runs a wait on this cluster or one upstream. That goes from source to source, since a sidecar
// can prove itself only to those. It asks all sidecars of the next, since one may be frozen.
func (svc *Service) on(ctx context.Context, cfg *configs.Config, cluster string, w causal.Wait) (verdict causal.Verdict) {
	if cluster == svc.Cluster {
		return verdictOf(svc.Wait(ctx, w))
	}
	route := cfg.Links.Between(cluster, svc.Cluster)
	if route == nil {
		return causal.Verdict{Final: true, Reason: fmt.Sprintf("the configuration of %s has no links from %q", svc.Cluster, cluster)}
	}
	peer, _ := cfg.Cluster(route[len(route)-2])
	for {
		call, w, cancel := causal.Relay(ctx, w)
		answers := make(chan causal.Verdict, len(peer.APIs))
		failures := make(chan error, len(peer.APIs))
		for _, url := range peer.APIs {
			go func() {
				if answer, err := api.Call(call, svc.Client, url, HopRoute, Hop{w, cluster}); err != nil {
					failures <- err
				} else {
					answers <- answer
				}
			}()
		}
		for range peer.APIs {
			select {
			case verdict = <-answers:
				cancel()
				return verdict
			case err := <-failures:
				verdict.Reason = fmt.Sprintf("cannot ask %s%s: %v", cluster, about(w, cluster), err)
			}
		}
		cancel()
		if !wait.Sleep(ctx, retryPause) {
			return verdict
		}
	}
}

func about(w causal.Wait, cluster string) string {
	if len(w.Sources) == 0 && !w.Adopted {
		return " whether its mirror is up to date"
	} else if len(w.Sources) == 0 {
		return ", which has no gateway, whether its log is up to date"
	}
	return " about link " + strings.Join(w.Sources, ":"+cluster+" and ") + ":" + cluster
}

// notifyLimit allows for events that wait behind a miss.
func (svc *Service) notifyLimit(cfg *configs.Config) time.Duration {
	own, _ := cfg.Cluster(svc.Cluster)
	return notifyLimit + own.MissWait
}

// notify returns how many brokers the gateways cannot tell.
func (svc *Service) notify(ctx context.Context, cfg *configs.Config) int {
	ctx, cancel := context.WithTimeout(ctx, svc.notifyLimit(cfg))
	defer cancel()
	var calls sync.WaitGroup
	var unwatched atomic.Int64
	own, _ := cfg.Cluster(svc.Cluster)
	for replica := range own.Gateways {
		if replica != svc.Replica {
			calls.Go(func() {
				answer, _ := api.Call(ctx, svc.Client, own.APIs[replica], NotifyRoute, struct{}{}) // a dead sidecar has no brokers
				unwatched.Add(int64(answer.Unwatched))
			})
		}
	}
	unwatched.Add(int64(svc.Notify(ctx).Unwatched))
	calls.Wait()
	return int(unwatched.Load())
}
