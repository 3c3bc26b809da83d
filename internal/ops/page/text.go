package page

import (
	"cmp"
	"fmt"
	"time"

	"geosync/internal/display"
)

const (
	maxTextRunes  = 400
	maxValueRunes = 200
)

// clip also spells out what a browser would hide or obey, such as a change of direction.
func clip(s string, most int) string {
	runes := 0
	for i := range s {
		runes++
		if runes > most {
			return display.Printable(s[:i]) + "…"
		}
	}
	return display.Printable(s)
}

func text(s string) string { return clip(s, maxTextRunes) }

func value(json string) string { return cmp.Or(clip(json, maxValueRunes), "unset") }

func when(t time.Time) string { return t.UTC().Format(time.DateTime) + " UTC" }

// span rounds for reading. Another sidecar's clock may be ahead of this one.
func span(seconds float64) string {
	switch {
	case seconds < 0.05:
		return "0 s"
	case seconds < 9.95:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 120:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds < 2*3600:
		return fmt.Sprintf("%.0f min", seconds/60)
	case seconds < 48*3600:
		return fmt.Sprintf("%.0f h", seconds/3600)
	default:
		return fmt.Sprintf("%.0f days", seconds/(24*3600))
	}
}

// command spells a geosync command that is safe to paste into a POSIX shell. It
// returns "" if a word cannot be shown as it is.
func command(words ...string) string {
	line := "geosync"
	for _, word := range words {
		if text(word) != word {
			return ""
		}
		line += " " + display.ShellWord(word)
	}
	return line
}

// bounded is the start of a list, and how many items it leaves out.
type bounded[T any] struct {
	Items []T
	More  int
}

func first[T any](most int, items []T) bounded[T] {
	shown := min(most, len(items))
	return bounded[T]{items[:shown], len(items) - shown}
}
