// Package display puts values into text for people, safely.
package display

import "strconv"

// Count returns "1 key" or "2 keys".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
