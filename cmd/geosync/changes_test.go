package main

import (
	"testing"
	"time"
)

func TestMomentsAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 3600))
	for text, want := range map[string]string{
		"2026-03-01T10:00:00Z":      "03-01 10:00:00 03-01 10:00:00",
		"2026-03-01 10:00:00+02:00": "03-01 08:00:00 03-01 08:00:00",
		"2026-03-01":                "02-28 23:00:00 03-01 22:59:59",
		"90m":                       "03-10 09:30:00 03-10 09:30:00",
		"2d":                        "03-08 11:00:00 03-08 11:00:00",
		"2026-03-01T10:00:00":       "", "-1h": "", "5": "", "": "", "yesterday": "",
	} {
		const layout = "01-02 15:04:05"
		first, last, err := parseMoment(text, now)
		if got := first.UTC().Format(layout) + " " + last.UTC().Format(layout); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q gives %s, %v", text, got, err)
		}
	}
}
