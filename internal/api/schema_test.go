package api

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

type embedded struct {
	Count uint `json:"count"`
}

type tree struct {
	embedded
	At       time.Time       `json:"at,omitzero"`
	Bytes    []byte          `json:"bytes,omitempty"`
	Raw      json.RawMessage `json:"raw"`
	Parent   *tree           `json:"parent"`
	Untagged map[string]float64
	Skipped  bool `json:"-"`
}

func TestASchemaFollowsEncodingJSON(t *testing.T) {
	s := schemas{}
	s.answerSchema(reflect.TypeFor[tree]())
	want := `{"api.tree":{"properties":{"Untagged":{"additionalProperties":{"type":"number"},"type":["object","null"]},` +
		`"at":{"format":"date-time","type":"string"},"bytes":{"contentEncoding":"base64","type":"string"},"count":{"minimum":0,"type":"integer"},` +
		`"parent":{"anyOf":[{"$ref":"#/components/schemas/api.tree"},{"type":"null"}]},"raw":{"description":"Any JSON."}},"required":["count","raw","parent","Untagged"],"type":"object"}}`
	var sorted any
	written, _ := json.Marshal(s)
	if err := json.Unmarshal(written, &sorted); err != nil {
		t.Fatal(err)
	}
	if got, _ := json.Marshal(sorted); string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
