// Package backup stores the fold of a log, tombstones included. The layout is
// described in docs/formats.md.
package backup

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"geosync/compaction"
	"geosync/wal"
)

const (
	magic         = "GSYNBACKUP"
	formatVersion = 1
)

// Header says what a backup holds.
type Header struct {
	Cluster  string    `json:"cluster"`
	Time     time.Time `json:"time"`
	Log      string    `json:"log"`
	Sequence uint64    `json:"sequence"`
	Keys     int       `json:"keys"`
}

// Backup is one cluster's log, folded at one record.
type Backup struct {
	Header
	*compaction.Snapshot
}

// New returns the backup of a fold, which must not change afterwards.
func New(cluster string, fold *compaction.Snapshot, now time.Time) Backup {
	keys, _, _ := fold.Counts()
	return Backup{Header{cluster, now.UTC().Truncate(time.Millisecond), fold.Head().Log, fold.Head().Seq, keys}, fold}
}

// All returns, in order, the path of every key of a known kind.
func (b Backup) All() []string {
	return b.Paths(func(uint64, bool) bool { return true })
}

// Encode writes the backup.
func (b *Backup) Encode(w io.Writer) error {
	sum := sha256.New()
	out := bufio.NewWriter(io.MultiWriter(w, sum))
	// A bufio.Writer keeps its first error for Flush.
	put := func(data []byte) {
		_, _ = out.Write(binary.BigEndian.AppendUint32(nil, uint32(len(data))))
		_, _ = out.Write(data)
	}
	header, err := json.Marshal(b.Header)
	if err != nil {
		return err
	}
	_, _ = out.Write(append([]byte(magic), formatVersion))
	put(header)
	for _, path := range append(b.All(), b.Unknown()...) {
		put([]byte(path))
		put(b.Payload(path))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

var errDamaged = errors.New("it is damaged")

// Decode reads one backup, and not a byte beyond it. It changes b only if the
// whole backup is good.
func (b *Backup) Decode(r io.Reader) error {
	sum := sha256.New()
	in := io.TeeReader(r, sum)
	start := make([]byte, len(magic)+1)
	n, err := io.ReadFull(in, start)
	if n == 0 && !errors.Is(err, io.EOF) {
		return err
	}
	if n == 0 || !bytes.HasPrefix([]byte(magic), start[:min(n, len(magic))]) {
		return errors.New("it is not a geosync backup")
	}
	if version := start[len(magic)]; version > formatVersion {
		return fmt.Errorf("it has format %d, and this geosync reads up to %d: upgrade it", version, formatVersion)
	}
	read, err := decodeBody(in)
	if err == nil {
		want := sum.Sum(nil)
		got := make([]byte, sha256.Size)
		_, err = io.ReadFull(r, got)
		if err == nil && !bytes.Equal(got, want) {
			err = errDamaged
		}
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is cut off")
	}
	if err == nil {
		*b = read
	}
	return err
}

func decodeBody(in io.Reader) (Backup, error) {
	b := Backup{Snapshot: compaction.NewSnapshot()}
	header, err := readField(in)
	if err != nil {
		return b, err
	}
	if json.Unmarshal(header, &b.Header) != nil {
		return b, errDamaged
	}
	for range b.Keys {
		path, err := readField(in)
		if err != nil {
			return b, err
		}
		payload, err := readField(in)
		if err != nil {
			return b, err
		}
		record, err := wal.Decode(wal.Message{Key: string(path), Payload: payload})
		if err != nil {
			return b, fmt.Errorf("its record of %.200q cannot be read: %w", path, err)
		}
		b.Add(record, payload)
	}
	return b, nil
}

func readField(in io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(in, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > wal.MaxRecordBytes {
		return nil, errDamaged
	}
	data, err := io.ReadAll(io.LimitReader(in, int64(size))) // so that a false size claims little memory
	if err == nil && len(data) < int(size) {
		err = io.ErrUnexpectedEOF
	}
	return data, err
}
