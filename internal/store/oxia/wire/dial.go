package wire

import (
	"context"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"geosync/internal/secret"
)

// dial uses the name as it is given, since a server checks it against its own.
func dial(address string, files *secret.TLS) (*grpc.ClientConn, error) {
	security := insecure.NewCredentials()
	if files != nil {
		security = rereading{credentials.NewTLS(nil), files}
	}
	return grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(security), grpc.WithNoProxy(), grpc.WithDisableRetry(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(MaxMessageBytes)),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 3 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: RetryPause, Multiplier: 1.5, MaxDelay: time.Second}, MinConnectTimeout: 3 * time.Second,
		}))
}

// rereading reads its files for each connection, so that they can be rotated.
type rereading struct {
	credentials.TransportCredentials
	files *secret.TLS
}

func (r rereading) Clone() credentials.TransportCredentials { return r }

func (r rereading) ClientHandshake(ctx context.Context, authority string, conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	config, err := r.files.Client("")
	if err != nil {
		return nil, nil, err
	}
	return credentials.NewTLS(config).ClientHandshake(ctx, authority, conn)
}
