package display

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// ShellWord returns text as one word that is safe to paste into a POSIX shell.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
