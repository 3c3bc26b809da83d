//go:build unix

// Package time has one file, which the lab lays over Go's own package of that name.
// Go reads the clock without libc, so no preloaded library can move it.
package time

import (
	"syscall"
	"unsafe"
)

var labShift = mapLabShift()

// LabShift returns how many seconds the wall clock is to be ahead. Now adds them.
func LabShift() int64 {
	if labShift == nil {
		return 0
	}
	return *labShift
}

// mapLabShift maps a file of eight bytes, so that the lab can change them while the process runs.
func mapLabShift() *int64 {
	file, isSet := syscall.Getenv("LAB_CLOCK")
	if !isSet {
		return nil
	}
	fd, err := syscall.Open(file, syscall.O_RDONLY, 0)
	if err != nil {
		panic(err)
	}
	data, err := syscall.Mmap(fd, 0, 8, syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		panic(err)
	}
	return (*int64)(unsafe.Pointer(&data[0]))
}
