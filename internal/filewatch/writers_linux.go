package filewatch

import (
	"bytes"
	"encoding/binary"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// writers knows whether a program that has written to a file still has it open, however long it stalls.
// Where the kernel gives no watch, it knows of none.
type writers struct {
	file   string // as it was named
	fd     int
	watch  int    // on the directory of target, or -1
	target string // what file led to at the last look
	busy   bool
}

const (
	begins = unix.IN_MODIFY
	ends   = unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO | unix.IN_DELETE
)

func watchWriters(file string) *writers {
	w := &writers{file: file, watch: -1}
	w.fd, _ = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC) // then -1, with which every call fails
	w.aim()
	return w
}

// aim keeps the old watch while the file is missing, so that it hears of a new one from the start.
func (w *writers) aim() {
	target, err := filepath.EvalSymlinks(w.file)
	if err != nil || target == w.target {
		return
	}
	_, _ = unix.InotifyRmWatch(w.fd, uint32(w.watch)) // it may have gone with its directory
	w.watch, _ = unix.InotifyAddWatch(w.fd, filepath.Dir(target), begins|ends)
	w.target, w.busy = target, false
}

func (w *writers) isBusy() bool {
	w.aim()
	events := make([]byte, 4<<10)
	for {
		n, err := unix.Read(w.fd, events)
		if err != nil {
			return w.busy
		}
		w.note(events[:n])
	}
}

func (w *writers) note(events []byte) {
	for len(events) > 0 {
		var event unix.InotifyEvent
		size, _ := binary.Decode(events, binary.NativeEndian, &event) // the kernel gives whole ones
		name := bytes.TrimRight(events[size:][:event.Len], "\x00")
		events = events[size+int(event.Len):]
		if event.Mask&unix.IN_Q_OVERFLOW != 0 {
			w.busy = false // the close may be among those that were lost
		} else if int(event.Wd) == w.watch && string(name) == filepath.Base(w.target) {
			w.busy = event.Mask&begins != 0
		}
	}
}

func (w *writers) close() { _ = unix.Close(w.fd) }
