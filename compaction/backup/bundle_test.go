package backup

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"geosync/compaction"
)

func TestNothingInABundleIsPassedOver(t *testing.T) {
	type options struct {
		DryRun bool `json:"dryRun"`
	}
	var file strings.Builder
	empty := New("east", compaction.NewSnapshot(), time.Now())
	if err := empty.Encode(&file); err != nil {
		t.Fatal(err)
	}
	for line, want := range map[string]string{
		`{"options": {"dryRun": true}, "backups": 1}`:                "<nil>",
		`{"options": {"dry_run": true}, "backups": 1}`:               `did you mean "options.dryRun"?`,
		`{"dryRun": true, "backups": 1}`:                             `unknown field "dryRun"; use one of: options, options.dryRun, backups`,
		`{"options": {"dryRun": true}, "options": {}, "backups": 1}`: `"options" is given twice`,
		`{"backups": 1} {"options": {"dryRun": true}}`:               "after top-level value",
		`{"backups": 0}`:  "something follows its end",
		`{"backups": -1}`: "is negative",
		`{"backups": 2}`:  "not a geosync backup",
	} {
		var b Bundle[options]
		err := b.Decode(strings.NewReader(line + "\n" + file.String()))
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
		if err == nil && (!b.Options.DryRun || len(b.Backups) != 1) {
			t.Errorf("%s: got %+v", line, b)
		}
	}
}
