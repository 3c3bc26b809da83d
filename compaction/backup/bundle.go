package backup

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"geosync/internal/strictjson"
)

// maxOptionsBytes bounds a bundle's first line.
const maxOptionsBytes = 64 << 10

// Bundle carries backups through the API: a line of JSON, then each backup.
type Bundle[Options any] struct {
	Options Options
	Backups []Backup
}

type bundleHead[Options any] struct {
	Options Options `json:"options"`
	Backups int     `json:"backups"`
}

// Encode writes the bundle.
func (b *Bundle[Options]) Encode(w io.Writer) error {
	err := json.NewEncoder(w).Encode(bundleHead[Options]{b.Options, len(b.Backups)})
	for i := 0; i < len(b.Backups) && err == nil; i++ {
		err = b.Backups[i].Encode(w)
	}
	return err
}

// Decode reads a bundle, which must be all that r has. It is strict about the
// first line, which says what to do. The backups are read as their files are.
func (b *Bundle[Options]) Decode(r io.Reader) error {
	in := bufio.NewReaderSize(r, maxOptionsBytes)
	line, err := in.ReadSlice('\n')
	if err != nil {
		return errors.New("it does not start with a line of JSON")
	}
	var head bundleHead[Options]
	if err := strictjson.Unmarshal(line, &head); err != nil {
		return fmt.Errorf("its first line: %w", err)
	}
	if head.Backups < 0 {
		return errors.New(`its first line: field "backups" is negative`)
	}
	b.Options = head.Options
	for range head.Backups {
		var one Backup
		if err := one.Decode(in); err != nil {
			return err
		}
		b.Backups = append(b.Backups, one)
	}
	switch _, err := in.ReadByte(); {
	case err == nil:
		return fmt.Errorf(`something follows its end; its first line has "backups": %d`, head.Backups)
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}
