package backup

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"geosync/internal/atomicfile"
)

// Load reads a backup from a file, whole or not at all.
func Load(file string) (b Backup, err error) {
	f, err := os.Open(file)
	if err != nil {
		return b, err
	}
	defer f.Close()
	in := bufio.NewReader(f)
	err = b.Decode(in)
	if err == nil {
		_, err = in.ReadByte()
		if errors.Is(err, io.EOF) {
			return b, nil
		} else if err == nil {
			err = errors.New("something follows its end")
		}
	}
	return Backup{}, fmt.Errorf("cannot use %s: %w", file, err)
}

// Save replaces a file in one step with one that only its owner can read. It
// replaces nothing but an earlier backup of its cluster, or an empty file.
func (b *Backup) Save(file string) error {
	return atomicfile.Write(file, 0o600, func(old io.ReadSeeker) error { return b.mayReplace(file, old) }, b.Encode)
}

func (b *Backup) mayReplace(file string, f io.ReadSeeker) error {
	start := make([]byte, len(magic))
	if n, _ := io.ReadFull(f, start); n > 0 && string(start) != magic {
		return fmt.Errorf("%s exists and is not a backup; name another file", file)
	}
	var earlier Header
	if _, err := f.Seek(int64(len(magic))+1, io.SeekStart); err != nil {
		return err
	}
	if header, _ := readField(f); json.Unmarshal(header, &earlier) == nil && earlier.Cluster != b.Cluster {
		return fmt.Errorf("%s is a backup of cluster %q; name another file", file, earlier.Cluster)
	}
	return nil
}
