package display

import (
	"regexp"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// ShellWord returns text as one word that is safe to paste into a POSIX shell.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
