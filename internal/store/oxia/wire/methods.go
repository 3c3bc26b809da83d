// Package wire speaks Oxia's client protocol: it follows a namespace's shards, and calls their leaders.
package wire

//go:generate protoc --go_out=. --go_opt=paths=source_relative messages.proto

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
)

// Services are the names under which servers answer. Brokers use the first.
var Services = []string{"io.streamnative.oxia.proto.OxiaClient", "io.oxia.proto.v1.OxiaClient"}

// MaxMessageBytes has room for the largest document, and for a batch of others beside it.
const MaxMessageBytes = 64 << 20

// Absent is the version that a create expects.
const Absent = -1

// Method is one of the service's calls.
type Method struct {
	Name           string
	Request, Reply proto.Message // empty ones, which stand for their types
}

// The methods.
var (
	Follow       = Method{"GetShardAssignments", &LayoutRequest{}, &LayoutReply{}}
	Notify       = Method{"GetNotifications", &ChangesRequest{}, &Changes{}}
	Read         = Method{"Read", &ReadRequest{}, &Records{}}
	List         = Method{"List", &RangeRequest{}, &Names{}}
	Scan         = Method{"RangeScan", &RangeRequest{}, &Records{}}
	Write        = Method{"Write", &WriteRequest{}, &WriteReply{}}
	WriteStream  = Method{"WriteStream", &WriteRequest{}, &WriteReply{}}
	OpenSession  = Method{"CreateSession", &OpenRequest{}, &Opened{}}
	KeepSession  = Method{"KeepAlive", &Session{}, &Empty{}}
	CloseSession = Method{"CloseSession", &Session{}, &Empty{}}
)

// ShardRequest is a request that names its shard.
type ShardRequest interface {
	proto.Message
	GetShard() int64
}

// Call is one request to a shard's leader, and what comes of it.
type Call struct {
	Method  Method
	Request ShardRequest
	Replies []proto.Message
	Err     error
}

// Transport reaches the shards of one namespace.
type Transport interface {
	Layout(ctx context.Context) (Layout, error)
	// Do makes calls side by side, each once, and returns when all have ended. One that has failed may still take effect.
	Do(ctx context.Context, calls ...*Call)
}

// FirstError returns that of the first call that has failed, or nil.
func FirstError(calls []*Call) error {
	for _, call := range calls {
		if call.Err != nil {
			return call.Err
		}
	}
	return nil
}

// Gather returns the parts of all of a call's replies, which are of type R.
func Gather[R proto.Message, T any](call *Call, parts func(R) []T) (all []T) {
	for _, reply := range call.Replies {
		all = append(all, parts(reply.(R))...)
	}
	return all
}

// SessionOf returns the session that a call of OpenSession has made.
func SessionOf(call *Call) (id int64) {
	for _, reply := range call.Replies {
		id = reply.(*Opened).Session
	}
	return id
}

// Verdicts returns those of a Write: of its puts, and then of its deletes.
func (c *Call) Verdicts() ([]*Written, error) {
	if c.Err != nil {
		return nil, c.Err
	}
	request := c.Request.(*WriteRequest)
	verdicts := slices.Concat(Gather(c, (*WriteReply).GetPuts), Gather(c, (*WriteReply).GetDeletes))
	if asked := len(request.Puts) + len(request.Deletes); len(verdicts) != asked {
		return nil, fmt.Errorf("got %d verdicts on %d writes", len(verdicts), asked)
	}
	return verdicts, nil
}
