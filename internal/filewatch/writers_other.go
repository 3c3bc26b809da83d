//go:build !linux

package filewatch

// writers knows of none, since only Linux tells when a file is closed.
type writers struct{}

func watchWriters(string) *writers { return nil }
func (*writers) isBusy() bool      { return false }
func (*writers) close()            {}
