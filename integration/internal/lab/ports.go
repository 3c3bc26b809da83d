package lab

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports lie below the ephemeral range, so no outgoing connection takes one while its owner is down.
// They come in blocks. A process claims a block by listening on its first port until it exits,
// which keeps other test processes out and leaves no lock file behind.
const (
	firstPort  = 12288
	blockSize  = 64
	blockCount = (32768 - firstPort) / blockSize
)

var ports struct {
	sync.Mutex
	claims    []net.Listener // referenced so that the collector does not close them
	next, end int
}

// FreeAddr returns a loopback host:port that nothing listens on and that no other call returns,
// in this process or in one that runs beside it.
func FreeAddr() (string, error) {
	ports.Lock()
	defer ports.Unlock()
	for {
		if ports.next == ports.end {
			if err := claimBlock(); err != nil {
				return "", err
			}
		}
		addr := loopback(ports.next)
		ports.next++
		if probe, err := net.Listen("tcp", addr); err == nil {
			return addr, probe.Close()
		}
	}
}

func claimBlock() (err error) {
	start := rand.IntN(blockCount)
	for i := range blockCount {
		port := firstPort + (start+i)%blockCount*blockSize
		var claim net.Listener
		claim, err = net.Listen("tcp", loopback(port))
		if err == nil {
			ports.claims = append(ports.claims, claim)
			ports.next, ports.end = port+1, port+blockSize
			return nil
		}
	}
	return fmt.Errorf("no block of loopback ports is free: %w", err)
}

func freeAddrs(n int) ([]string, error) {
	addrs := make([]string, n)
	for i := range addrs {
		var err error
		addrs[i], err = FreeAddr()
		if err != nil {
			return nil, err
		}
	}
	return addrs, nil
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr) // addr comes from FreeAddr
	return port
}
