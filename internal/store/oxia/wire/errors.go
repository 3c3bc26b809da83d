package wire

import (
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"geosync/internal/secret"
)

// IsPassing reports whether a call may succeed once the shard has its next leader.
func IsPassing(err error) bool {
	switch s := status.Convert(err); s.Code() {
	case codes.Unavailable:
		return !secret.IsMistrust(err)
	case codes.Aborted:
		return true
	default:
		return s.Message() == "oxia: invalid status" || s.Message() == "oxia: shard not found"
	}
}

// IsNoSession reports whether a call has named a session that has ended.
func IsNoSession(err error) bool { return status.Convert(err).Message() == "oxia: session not found" }

// IsSilent reports whether a call has asked for notifications where there are none.
func IsSilent(err error) bool {
	return strings.Contains(status.Convert(err).Message(), "notifications not enabled")
}

// advice follows an error that a wrong address causes, or is "".
func advice(err error) string {
	switch s := status.Convert(err); {
	case s.Code() == codes.Unimplemented:
		return "; give the public port of one of its servers"
	case strings.Contains(s.Message(), "unexpected authority"):
		return "; spell it as Oxia advertises it, or add that name to its allowExtraAuthorities"
	case strings.Contains(s.Message(), "server preface"):
		return "; either that is not Oxia, or it needs security.store.tls; for ZooKeeper write zk:HOST:PORT"
	default:
		return ""
	}
}
