package drill

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"geosync/internal/atomicfile"
)

// headBytes of a report hold its signature, in either form.
const headBytes = 256

// CheckFile fails unless Save could write this file. It leaves nothing behind.
func CheckFile(file string) error { return atomicfile.Check(file, isReport(file)) }

// Save writes a page if the file's name ends in .html or .htm, and else JSON.
// It replaces nothing but an earlier report or an empty file, and in one step.
func (r *Report) Save(file string) error {
	write := r.writeJSON
	if extension := strings.ToLower(filepath.Ext(file)); extension == ".html" || extension == ".htm" {
		write = r.writeHTML
	}
	return atomicfile.Write(file, 0o644, isReport(file), write)
}

func (r *Report) writeJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}

func isReport(file string) atomicfile.Vet {
	return func(old io.ReadSeeker) error {
		head, err := io.ReadAll(io.LimitReader(old, headBytes))
		if err == nil && len(head) > 0 && !bytes.Contains(head, []byte(`"`+Format+`"`)) {
			err = fmt.Errorf("%s exists and is not a drill's report; name another file", file)
		}
		return err
	}
}
