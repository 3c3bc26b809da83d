// Package atomicfile replaces an operator's file in one step, and never one that is of another kind.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// private is the mode of a new draft.
const private = 0o600

// Vet fails unless a file with these contents may be replaced.
type Vet func(old io.ReadSeeker) error

// Check fails unless Write could replace this file. It leaves nothing behind.
func Check(file string, vet Vet) error {
	f, err := draft(file, vet)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// Write returns once the whole file is on disk. If write fails, the old file stays.
func Write(file string, mode fs.FileMode, vet Vet, write func(io.Writer) error) error {
	f, err := draft(file, vet)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }() // it is gone once it is renamed
	if mode != private {                       // some file systems refuse any chmod
		err = f.Chmod(mode)
	}
	if err := errors.Join(err, write(f), f.Sync(), f.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", file, err)
	}
	if err := os.Rename(f.Name(), file); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(file))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func draft(file string, vet Vet) (*os.File, error) {
	if err := replaceable(file, vet); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file)+".*")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot write %s: %w", file, pathErr.Err)
	}
	return f, err
}

func replaceable(file string, vet Vet) error {
	info, err := os.Lstat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; name one", file)
	}
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	return vet(f)
}
