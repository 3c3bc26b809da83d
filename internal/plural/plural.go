// Package plural counts things in messages.
package plural

import "strconv"

// Count returns "1 key" or "2 keys".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}
