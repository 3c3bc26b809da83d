package gateway_test

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/internal/store"
	"geosync/internal/store/front"
	"geosync/internal/store/oxia/gateway"
	"geosync/internal/store/oxia/keys"
	"geosync/internal/store/oxia/oxiatest"
	"geosync/internal/store/oxia/wire"
)

const tenant, local = "/admin/policies/acme", "/admin/clusters/east"

// rig is a gateway before a server that admits two tokens. Its leader writes straight to that.
type rig struct {
	*testing.T
	ctx     context.Context
	server  *oxiatest.Server
	store   keys.Keys
	gateway *gateway.Gateway
	address string
	broker  *wire.Client

	mu      sync.Mutex
	logged  []string
	answer  store.Result // in place of the store's, if it has an outcome
	deleted map[string]time.Time
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) want(what string, got, want any) {
	r.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func (r *rig) client(address, namespace, token string) *wire.Client {
	options := wire.Options{Address: address, Namespace: namespace}
	if token != "" {
		options.Token = secret.Source{File: filepath.Join(r.TempDir(), "token")}
		secrettest.Write(r, options.Token.File, token)
	}
	client := wire.NewClient(options)
	r.Cleanup(client.Close)
	return client
}

func newRig(t *testing.T, common front.Options) *rig {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r := &rig{T: t, ctx: ctx, server: oxiatest.Serve(t, "sidecar", "broker"), address: listener.Addr().String(), deleted: map[string]time.Time{}}
	own := r.client(r.server.Address, oxiatest.Name, "sidecar")
	r.store = keys.Keys{Transport: own}
	common.Writer, common.Deleted = r, r.tombstones
	common.Logged = func(path string) bool { return strings.HasPrefix(path, "/admin/policies/") }
	r.gateway = gateway.New(gateway.Options{
		Options: common, Address: r.address, Namespace: oxiatest.Name, Cluster: "east", Client: own,
		DeletedAt: func(path string) time.Time {
			r.mu.Lock()
			defer r.mu.Unlock()
			return r.deleted[path]
		},
	})
	go func() { _ = r.gateway.Serve(listener) }()
	t.Cleanup(func() { must(t, r.gateway.Shutdown(context.Background())) })
	r.broker = r.client(r.address, oxiatest.Name, "broker")
	return r
}

func (r *rig) tombstones() (paths []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for path := range r.deleted {
		paths = append(paths, path)
	}
	return paths
}

func (r *rig) Write(ctx context.Context, ops []store.Op) store.Result {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answer.Outcome != 0 {
		return r.answer
	}
	for i, op := range ops {
		nodes, err := r.store.Read(ctx, []string{op.Path})
		if err != nil {
			return store.Result{Outcome: store.Refused, Reason: err.Error()}
		}
		if verdict := nodes[0].Verdict(op, ""); verdict != 0 {
			return store.Result{Outcome: store.Impossible, Index: i, Verdict: verdict}
		}
	}
	stats, err := r.store.Apply(ctx, ops...)
	if err != nil {
		return store.Result{Outcome: store.InDoubt, Reason: err.Error()}
	}
	for _, op := range ops {
		r.logged = append(r.logged, op.Path)
		if op.Verb == store.Delete {
			r.deleted[op.Path] = time.Now()
		}
	}
	return store.Result{Outcome: store.Committed, Stats: stats}
}

func (r *rig) records() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.logged)
}

func (r *rig) layout() wire.Layout {
	layout, err := r.store.Layout(r.ctx)
	must(r, err)
	return layout
}

// beside returns a key with this prefix on the tenant's shard.
func (r *rig) beside(prefix string) string { return r.layout().KeyOn(r.layout().Of(tenant), prefix) }

func (r *rig) value(path string) string {
	records, err := r.store.Get(r.ctx, path)
	must(r, err)
	if records[0] == nil {
		return "none"
	}
	return string(records[0].Value)
}

// stream is a broker's stream of writes to the tenant's shard.
type stream struct {
	*rig
	grpc.ClientStream
}

func (r *rig) open(token string) stream {
	conn, err := grpc.NewClient("passthrough:///"+r.address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(r, err)
	r.Cleanup(func() { conn.Close() })
	ctx := metadata.AppendToOutgoingContext(r.ctx, wire.TokenHeader, "Bearer "+token)
	opened, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}, "/"+wire.Services[1]+"/"+wire.WriteStream.Name)
	must(r, err)
	return stream{r, opened}
}

func create(path, value string) *wire.Put {
	return &wire.Put{Key: path, Value: []byte(value), Expected: new(int64(wire.Absent))}
}

// send returns the verdicts, or the error's text.
func (s stream) send(writes ...any) string {
	request := &wire.WriteRequest{Shard: new(s.layout().Of(tenant))}
	for _, w := range writes {
		switch w := w.(type) {
		case *wire.Put:
			request.Puts = append(request.Puts, w)
		case *wire.Delete:
			request.Deletes = append(request.Deletes, w)
		case []byte:
			request.RangeDeletes = append(request.RangeDeletes, w)
		}
	}
	must(s.T, s.SendMsg(request))
	reply := &wire.WriteReply{}
	if err := s.RecvMsg(reply); err != nil {
		return strings.TrimPrefix(err.Error(), "rpc error: code = ")
	}
	var verdicts []string
	for _, verdict := range append(reply.Puts, reply.Deletes...) {
		verdicts = append(verdicts, verdict.Status.String())
	}
	return strings.Join(verdicts, " ")
}

func (r *rig) put(path, value string) error {
	op := store.Op{Verb: store.Set, Path: path, Data: []byte(value), Version: store.AnyVersion}
	if r.value(path) == "none" {
		op.Verb = store.Create
	}
	_, err := r.store.Apply(r.ctx, op)
	return err
}
