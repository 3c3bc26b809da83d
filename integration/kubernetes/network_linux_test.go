//go:build integration && slow

package kubernetes

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"strings"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"geosync/integration/internal/lab"
)

func ip(t *testing.T, arguments string) {
	run(t, append([]string{"ip"}, strings.Fields(arguments)...)...)
}

// startNetwork makes a bridge for pods and Services, and gives the operator these hosts.
func startNetwork(t *testing.T, hosts string) {
	lab.Must(t, syscall.Mount("tmpfs", "/run", "tmpfs", 0, "")) // where ip keeps its namespaces
	lab.Must(t, syscall.Mount(write(t, hosts), "/etc/hosts", "", syscall.MS_BIND, ""))
	ip(t, "link add name pods type bridge")
	ip(t, "address add 10.0.0.1/8 dev pods")
	ip(t, "link set pods up")
}

// addPodNetwork makes a namespace that is named by its address.
func addPodNetwork(t *testing.T, address string) {
	ip(t, "netns add "+address)
	ip(t, "link add name "+address+" type veth peer name eth0 netns "+address)
	ip(t, "link set "+address+" master pods up")
	ip(t, "-n "+address+" address add "+address+"/8 dev eth0")
	ip(t, "-n "+address+" link set eth0 up")
	ip(t, "-n "+address+" link set lo up")
}

func listen(t *testing.T, address string) net.Listener {
	listener, err := net.Listen("tcp", address)
	lab.Must(t, err)
	return listener
}

// forward is a Service: it passes each connection to whatever dial picks.
func forward(t *testing.T, listener net.Listener, dial func() (net.Conn, error), answer func(to io.Writer, from io.Reader)) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	context.AfterFunc(t.Context(), func() { listener.Close() })
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() {
				defer client.Close()
				server, err := dial()
				if err != nil {
					return
				}
				defer context.AfterFunc(t.Context(), func() { server.Close() })()
				running.Go(func() { copyAll(server, client); server.Close() })
				answer(client, server)
			})
		}
	})
}

func copyAll(to io.Writer, from io.Reader) { _, _ = io.Copy(to, from) } // either end may hang up

func dialing(address string) func() (net.Conn, error) {
	return func() (net.Conn, error) { return net.Dial("tcp", address) }
}

func dialingTLS(address string, config *tls.Config) func() (net.Conn, error) {
	return func() (net.Conn, error) { return tls.Dial("tcp", address, config) }
}

// answerAsProxy does what Pulsar's proxy does to a broker's answers: a lookup
// still names the broker's inner address, and says to reach it through the proxy.
func answerAsProxy(to io.Writer, from io.Reader) {
	const lookupResponse, proxyThroughServiceURL = 24, 8
	through := protowire.AppendVarint(protowire.AppendTag(nil, proxyThroughServiceURL, protowire.VarintType), 1)
	addition := protowire.AppendBytes(protowire.AppendTag(nil, lookupResponse, protowire.BytesType), through)
	for {
		var sizes [2]uint32 // of the frame, and of its command
		if binary.Read(from, binary.BigEndian, &sizes) != nil {
			return
		}
		rest := make([]byte, sizes[0]-4)
		if _, err := io.ReadFull(from, rest); err != nil {
			return
		}
		if kind, _ := protowire.ConsumeVarint(rest[1:]); kind == lookupResponse { // a command starts with its type
			rest = append(rest, addition...)
			sizes[0], sizes[1] = sizes[0]+uint32(len(addition)), sizes[1]+uint32(len(addition))
		}
		frame, _ := binary.Append(nil, binary.BigEndian, sizes) // numbers always encode
		if _, err := to.Write(append(frame, rest...)); err != nil {
			return
		}
	}
}
