package configs

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"geosync/internal/display"
)

// Problem is one mistake in a file. Its text is safe to print on a terminal.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"` // 0 if the whole file is at fault
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

func (p Problem) String() string {
	where := display.Printable(p.File)
	if p.Line > 0 {
		where += ":" + strconv.Itoa(p.Line)
	}
	return fmt.Sprintf("%s: %s; %s", where, p.Message, p.Fix)
}

// Problems is the error of Load and Parse: every mistake, in the file's order.
type Problems []Problem

func (p Problems) Error() string {
	lines := make([]string, len(p))
	for i := range p {
		lines[i] = p[i].String()
	}
	return strings.Join(lines, "\n")
}

// mistake is a Problem that does not know its place yet.
type mistake struct{ what, fix string }

// about returns the error of a value that is in no file, or nil for no mistake.
func (m *mistake) about(text, example string) error {
	if m == nil {
		return nil
	}
	return fmt.Errorf("%s %s; %s", display.Quote(text), m.what, cmp.Or(m.fix, "write it like "+example))
}
