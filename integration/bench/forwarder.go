package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"

	"geosync/integration/internal/lab"
)

// forwardVariable holds "LISTEN TARGET", and turns this program into the plain TCP forwarder.
// That is a process of its own, as the gateway is.
const forwardVariable = "GEOSYNC_BENCH_FORWARD"

func startForwarder(l *lab.Lab, target string) (addr string, err error) {
	addr, err = lab.FreeAddr()
	if err != nil {
		return "", err
	}
	return addr, l.NewProcess("forwarder", func() (*exec.Cmd, error) {
		self, err := os.Executable()
		cmd := exec.Command(self)
		cmd.Env = append(os.Environ(), forwardVariable+"="+addr+" "+target)
		return cmd, err
	}).Start()
}

// forwardIfAsked does not return in the forwarder.
func forwardIfAsked() {
	addr, target, asked := strings.Cut(os.Getenv(forwardVariable), " ")
	if !asked {
		return
	}
	listener, err := net.Listen("tcp", addr)
	for err == nil {
		var client net.Conn
		client, err = listener.Accept()
		if err == nil {
			go forward(client, target)
		}
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func forward(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	// However a copy ends, the other side learns of it from the close.
	go func() { _, _ = io.Copy(server, client); server.Close() }()
	_, _ = io.Copy(client, server)
}
