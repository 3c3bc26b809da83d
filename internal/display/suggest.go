package display

import "strings"

// maxWordBytes bounds the words that are compared, since that takes quadratic time.
const maxWordBytes = 128

// Suggest gives the fix for a word that is none of the choices: the nearest
// choice if the word looks like a slip, and otherwise the list.
func Suggest(word string, choices []string) string {
	if near := Nearest(word, choices); near != "" {
		return "did you mean " + Quote(near) + "?"
	}
	const listed = 12
	if len(choices) > listed {
		choices = append(choices[:listed:listed], "...")
	}
	return "use one of: " + Printable(strings.Join(choices, ", "))
}

// Nearest returns the choice that a word looks like a slip for, or "".
func Nearest(word string, choices []string) string {
	word = strings.ToLower(word)
	if len(word) > maxWordBytes {
		return ""
	}
	best := ""
	least := max(1, min(3, len(word)/3)) + 1
	for _, choice := range choices {
		if len(choice) > maxWordBytes {
			continue
		}
		if d := distance(word, strings.ToLower(choice)); d < least {
			best = choice
			least = d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps between two words.
func distance(a, b string) int {
	older := make([]int, len(b)+1)
	old := make([]int, len(b)+1)
	row := make([]int, len(b)+1)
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
