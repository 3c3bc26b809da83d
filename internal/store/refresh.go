package store

import (
	"bytes"
	"regexp"
	"strconv"
	"time"
)

// A broker reads a key again after it has written it. So a write that bears a refresh mark is
// answered as done and never stored: it brings a broker that has lost its watch up to date.

const (
	markPrefix = "geosync-refresh-until-"
	// markLife is short, so that a mark that did get stored cannot hide later writes for long.
	markLife = time.Minute
)

var markPattern = regexp.MustCompile(markPrefix + `(\d{1,12})`)

// RefreshMark returns a word for a broker to put in a document.
func RefreshMark(now time.Time) string {
	return markPrefix + strconv.FormatInt(now.Add(markLife).Unix(), 10)
}

// FindRefreshMark reports whether data bears a mark, and whether that is of about this time.
func FindRefreshMark(data []byte, now time.Time) (marked, fresh bool) {
	if !bytes.Contains(data, []byte(markPrefix)) { // the pattern is far slower
		return false, false
	}
	match := markPattern.FindSubmatch(data)
	if match == nil {
		return false, false
	}
	seconds, _ := strconv.ParseInt(string(match[1]), 10, 64) // the pattern admits only digits
	left := time.Unix(seconds, 0).Sub(now)
	return true, left >= 0 && left <= 2*markLife
}
