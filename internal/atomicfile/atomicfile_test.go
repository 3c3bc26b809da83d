package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestAWriteThatFailsHalfWayKeepsTheOldFile(t *testing.T) {
	dir, full := t.TempDir(), errors.New("the disk is full")
	file := filepath.Join(dir, "file")
	if err := os.WriteFile(file, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := Write(file, 0o600, func(io.ReadSeeker) error { return nil }, func(w io.Writer) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, full)
	})
	text, _ := os.ReadFile(file)
	if left, _ := os.ReadDir(dir); !errors.Is(err, full) || string(text) != "old" || len(left) != 1 {
		t.Errorf("got %v, with %q in the file and %v in its directory", err, text, left)
	}
}
