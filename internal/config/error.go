package config

import (
	"fmt"
	"strconv"
	"strings"
)

// Problem is one mistake in a file. Its text is safe to print on a terminal.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"` // 0 if the whole file is at fault
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

func (p Problem) String() string {
	where := Printable(p.File)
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

// Printable escapes whatever a terminal would act on instead of showing.
func Printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			out.WriteRune(r)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return out.String()
}

// quote shows a value from the file inside a message.
func quote(text string) string {
	const longest = 80
	if runes := []rune(text); len(runes) > longest {
		text = string(runes[:longest]) + "..."
	}
	return strconv.Quote(text)
}

// mistake is a Problem that does not know its place yet.
type mistake struct{ what, fix string }

// Suggest gives the fix for a word that is none of the choices: the nearest
// choice if the word looks like a slip, and otherwise the list.
func Suggest(word string, choices []string) string {
	if near := nearest(word, choices); near != "" {
		return "did you mean " + quote(near) + "?"
	}
	const listed = 12
	if len(choices) > listed {
		choices = append(choices[:listed:listed], "...")
	}
	return "use one of: " + Printable(strings.Join(choices, ", "))
}

func nearest(word string, choices []string) string {
	word = strings.ToLower(word)
	if len(word) > maxNameBytes {
		return ""
	}
	best, least := "", max(1, min(3, len(word)/3))+1
	for _, choice := range choices {
		if len(choice) > maxNameBytes {
			continue
		}
		if d := distance(word, strings.ToLower(choice)); d < least {
			best, least = choice, d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps between two words.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := 1; i <= len(a); i++ {
		older, old, row = old, row, older
		row[0] = i
		for j := 1; j <= len(b); j++ {
			row[j] = min(old[j], row[j-1], old[j-1]) + 1
			if a[i-1] == b[j-1] {
				row[j] = min(row[j], old[j-1])
			}
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				row[j] = min(row[j], older[j-2]+1)
			}
		}
	}
	return row[len(b)]
}
