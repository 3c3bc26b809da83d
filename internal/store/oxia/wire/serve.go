package wire

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/protobuf/proto"
)

// Handlers answer the calls of some methods. Any other is unimplemented.
type Handlers map[Method]func(grpc.ServerStream) error

// NewServer returns a server that answers under all Services, and to health checks.
func NewServer(handlers Handlers, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(options,
		grpc.MaxRecvMsgSize(MaxMessageBytes), grpc.WaitForHandlers(true),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: time.Minute}))...)
	var streams []grpc.StreamDesc
	for method, handle := range handlers {
		streams = append(streams, grpc.StreamDesc{
			StreamName: method.Name, ServerStreams: true, ClientStreams: true,
			Handler: func(_ any, stream grpc.ServerStream) error { return handle(stream) },
		})
	}
	for _, name := range Services {
		server.RegisterService(&grpc.ServiceDesc{ServiceName: name, Streams: streams}, nil)
	}
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	return server
}

// Handle gives a handler the one request of a call, which is of type R.
func Handle[R proto.Message](handlers Handlers, method Method, handle func(R, grpc.ServerStream) error) {
	handlers[method] = func(stream grpc.ServerStream) error {
		request := method.Request.ProtoReflect().New().Interface()
		if err := stream.RecvMsg(request); err != nil {
			return err
		}
		return handle(request.(R), stream)
	}
}
