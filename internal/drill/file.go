package drill

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// headBytes of a report hold its signature, in either form.
const headBytes = 256

// CheckFile fails unless Save could write this file. It leaves nothing behind.
func CheckFile(file string) error {
	f, err := draft(file)
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// Save writes a page if the file's name ends in .html or .htm, and else JSON.
// It replaces nothing but an earlier report or an empty file, and in one step.
func (r *Report) Save(file string) error {
	f, err := draft(file)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(f.Name()) }() // it is gone once it is renamed
	write := r.WriteJSON
	if extension := strings.ToLower(filepath.Ext(file)); extension == ".html" || extension == ".htm" {
		write = r.WriteHTML
	}
	if err := errors.Join(write(f), f.Chmod(0o644), f.Sync(), f.Close()); err != nil {
		return fmt.Errorf("cannot write %s: %w", file, err)
	}
	return os.Rename(f.Name(), file)
}

// WriteJSON writes the report for scripts.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func draft(file string) (*os.File, error) {
	if err := replaceable(file); err != nil {
		return nil, err
	}
	f, err := os.CreateTemp(filepath.Dir(file), "."+filepath.Base(file)+".*")
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot write %s: %w", file, pathErr.Err)
	}
	return f, err
}

func replaceable(file string) error {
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
	head, err := io.ReadAll(io.LimitReader(f, headBytes))
	if err == nil && len(head) > 0 && !bytes.Contains(head, []byte(`"`+Format+`"`)) {
		err = fmt.Errorf("%s exists and is not a drill's report; name another file", file)
	}
	return err
}
