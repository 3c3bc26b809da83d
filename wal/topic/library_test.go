package topic

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"
	"testing"
	"time"

	"geosync/internal/pulsar/auth"
	"geosync/internal/secret"
	"geosync/internal/secret/secrettest"
	"geosync/wal"
)

// These tests pin what the package takes from the client library's private
// names and from the text of its log, which any release of it may change.

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	t.Cleanup(cancel)
	return ctx
}

func TestAReaderOutlivesAskingForTheHeadButNotAReconnect(t *testing.T) {
	b, log := startBroker(t)
	r, err := log.Read(soon(t), wal.Position{})
	must(t, err)
	defer r.Close()
	for range 2 {
		if head, err := r.Head(soon(t)); err != nil || head != (wal.Position{Ledger: 7, Entry: 8, Slot: 1}) {
			t.Fatalf("the head is %v: %v", head, err)
		}
	}
	b.hangUp()
	if _, err := r.Next(soon(t)); !errors.Is(err, errInterrupted) {
		t.Errorf("after the broker hung up: %v", err)
	}
}

func TestAFencedWriterEndsBeforeTheLibraryClosesIt(t *testing.T) {
	b, log := startBroker(t)
	w, err := log.newWriter(soon(t))
	must(t, err)
	b.fences.Store(true)
	b.hangUp()
	select {
	case <-w.quiet:
	case <-soon(t).Done():
		t.Fatal("the end of the reconnect loop was not overheard")
	}
	err = w.Append(soon(t), []wal.Message{{Key: "a", Payload: []byte("1")}})
	if err == nil || !strings.Contains(err.Error(), "will not take the log's writer back: producer was fenced") {
		t.Errorf("got %v", err)
	}
}

func TestARefusedCredentialIsNamed(t *testing.T) {
	b, log := startBroker(t)
	b.refuses.Store(true)
	if _, err := log.Read(soon(t), wal.Position{}); !errors.Is(err, auth.ErrDenied) {
		t.Errorf("got %v", err)
	}
}

func TestAHangUpAfterAskingForACertificateIsNamed(t *testing.T) {
	files := secrettest.NewAuthority(t).Issue(t, "broker")
	serving, err := files.Server(tls.RequestClientCert)
	must(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", serving)
	must(t, err)
	defer listener.Close()
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = conn.Read(make([]byte, 4096)) // shakes hands
			conn.Close()
		}
	}()
	credentials := auth.New("east", auth.Settings{TLS: &secret.TLS{CAFile: files.CAFile}})
	log, err := Open(Options{Cluster: "east", URL: "pulsar+ssl://" + listener.Addr().String(), Credentials: credentials})
	must(t, err)
	defer log.Close()
	if _, err := log.Read(soon(t), wal.Position{}); !errors.Is(err, auth.ErrDenied) || !strings.Contains(err.Error(), "client certificate") {
		t.Errorf("got %v", err)
	}
}

func TestAnAppendIsOneEntry(t *testing.T) {
	b, log := startBroker(t)
	w, err := log.newWriter(soon(t))
	must(t, err)
	defer w.Close()
	message := wal.Message{Key: "a", Payload: []byte("1")}
	must(t, w.Append(soon(t), []wal.Message{message, message, message}))
	if messages := <-b.entries; messages != 3 {
		t.Errorf("the entry has %d messages", messages)
	}
}

// The race detector is the judge: a reconnect rewrites what the library reads to send a message outside a batch.
func TestAnAppendOfOneRecordOutlivesAReconnect(t *testing.T) {
	b, log := startBroker(t)
	w, err := log.newWriter(soon(t))
	must(t, err)
	defer w.Close()
	for range 3 {
		b.hangUp()
		must(t, w.Append(soon(t), []wal.Message{{Key: "a", Payload: []byte("1")}}))
		if messages := <-b.entries; messages != 1 {
			t.Errorf("the entry has %d messages", messages)
		}
	}
}
