package strictjson

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

type options struct {
	DryRun bool `json:"dryRun"`
}

type request struct {
	options
	Version *int32            `json:"version,omitempty"`
	Steps   []options         `json:"steps"`
	Seen    map[string]string `json:"seen"`
	Raw     json.RawMessage   `json:"raw"`
	Hidden  bool              `json:"-"`
}

func TestNothingInARequestIsPassedOver(t *testing.T) {
	long := strings.Repeat("9", 5000)
	for text, want := range map[string]string{
		`{"vresion": 7}`:                    `unknown field "vresion"; did you mean "version"?`,
		`{"dry_run": true}`:                 `unknown field "dry_run"; did you mean "dryRun"?`,
		`{"dryRun": true, "DryRun": false}`: `unknown field "DryRun"; did you mean "dryRun"?`,
		`{"steps": [{}, {"dry-run": 1}]}`:   `unknown field "steps[1].dry-run"; did you mean "steps.dryRun"?`,
		`{"Hidden": true}`:                  `unknown field "Hidden"; use one of: dryRun, version, steps, steps.dryRun, seen, raw`,
		`{"\u001b[2J": 1}`:                  `unknown field "\x1b[2J"`,
		`{"` + long + `": 1}`:               `unknown field "999`,
		`{"dryRun": true, "dryRun": false}`: `field "dryRun" is given twice`,
		`{"seen": {"a": "1", "a": "2"}}`:    `field "seen.a" is given twice`,
		`{"version": "7"}`:                  `field "version" cannot take this string`,
		`{"version": ` + long + `}`:         `field "version" cannot take this number`,
		`{} {"dryRun": true}`:               `after top-level value`,
		`{"version": 7}, "dryRun": true}`:   `after top-level value`,
		`{"version": 7`:                     `unexpected end`,
		`null`:                              `not a JSON object`,
		``:                                  `not a JSON object`,
	} {
		got := fmt.Sprint(Unmarshal([]byte(text), new(request)))
		if !strings.Contains(got, want) || len(got) > 300 {
			t.Errorf("%.60s: got %.400s, want %s", text, got, want)
		}
	}
	if got := fmt.Sprint(Unmarshal([]byte(`{"dryRun": true}`), new(struct{}))); got != `unknown field "dryRun"; send {}` {
		t.Errorf("with no fields: %s", got)
	}
}

func TestMapsAndRawDocumentsTakeAnyName(t *testing.T) {
	var r request
	err := Unmarshal([]byte(` {"dryRun": true, "version": null, "seen": {"a": "1", "A": "2"}, "raw": {"any": 1}}`+"\n"), &r)
	if err != nil || !r.DryRun || r.Version != nil || len(r.Seen) != 2 || string(r.Raw) != `{"any": 1}` {
		t.Errorf("got %+v, %v", r, err)
	}
}
