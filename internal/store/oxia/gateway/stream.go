package gateway

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/peer"

	"geosync/internal/store/oxia/wire"
)

// A client whose stream has broken opens another, and at once sends again all that was unanswered.
const (
	resendCount = 4
	resendTime  = 2 * time.Second
)

// writer is one stream of writes.
type writer struct {
	*Gateway
	stream   context.Context
	by       string
	opened   time.Time
	admitted bool
}

func (g *Gateway) newWriter(stream grpc.ServerStream) *writer {
	w := &writer{Gateway: g, stream: stream.Context(), opened: time.Now()}
	if from, ok := peer.FromContext(stream.Context()); ok {
		host, _, _ := net.SplitHostPort(from.Addr.String()) // it is TCP's
		w.by = "the broker at " + host
	}
	return w
}

func (g *Gateway) writeOnce(request *wire.WriteRequest, stream grpc.ServerStream) error {
	return g.newWriter(stream).answer(received{request: request}, stream)
}

// received is a request, or the end of the stream.
type received struct {
	request   *wire.WriteRequest
	mayRepeat bool
	err       error
}

// writeStream takes one request at a time, since an error fails the first that is unanswered, and the client sends the others again.
func (g *Gateway) writeStream(stream grpc.ServerStream) error {
	w, queue := g.newWriter(stream), make(chan received, resendCount)
	go w.receive(stream, queue)
	for g.open.Err() == nil {
		select {
		case next := <-queue:
			if errors.Is(next.err, io.EOF) {
				return nil
			}
			if err := w.answer(next, stream); err != nil {
				return err
			}
		case <-g.open.Done():
		case <-stream.Context().Done():
			return nil
		}
	}
	return errLeaving
}

func (w *writer) receive(stream grpc.ServerStream, queue chan<- received) {
	for count := 0; ; count++ {
		next := received{request: &wire.WriteRequest{}}
		next.err = stream.RecvMsg(next.request)
		next.mayRepeat = count < resendCount && time.Since(w.opened) < resendTime
		select {
		case queue <- next:
		case <-stream.Context().Done():
			return
		}
		if next.err != nil {
			return
		}
	}
}

func (w *writer) answer(next received, stream grpc.ServerStream) error {
	if next.err != nil {
		return next.err
	}
	// As with Oxia, a token counts for as long as its stream lasts, so the writes go under the sidecar's.
	if !w.admitted {
		if err := w.admit(wire.OnBehalf(w.stream), next.request.GetShard()); err != nil {
			return err
		}
		w.admitted = true
	}
	reply, err := w.write(next.request, next.mayRepeat)
	if err != nil {
		return err
	}
	return stream.SendMsg(reply)
}
