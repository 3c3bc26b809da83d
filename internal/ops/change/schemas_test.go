package change

import (
	"errors"
	"testing"

	"geosync/policy"
	"geosync/policy/keyname"
)

func TestAWriteOfSchemasMayOnlyAddVersions(t *testing.T) {
	const (
		a    = `{"order":{"a":0},"versions":{"a":{"type":"AVRO"}}}`
		aToB = `{"order":{"a":0,"b":1},"versions":{"a":{"type":"AVRO"},"b":{"type":"JSON"}}}`
		bToA = `{"order":{"a":1,"b":0},"versions":{"a":{"type":"AVRO"},"b":{"type":"JSON"}}}`
		team = `{"order":{"a":0},"versions":{"a":{"type":"AVRO","properties":{"team":"billing"}}}}`
	)
	key := keyname.At(policy.Schemas.Under("acme/orders") + "t")
	if err := (Maker{}).Endangers(t.Context(), key, nil, []byte(a)); err != nil {
		t.Errorf("the first version: %v", err)
	}
	for _, c := range []struct {
		before, after string
		want          error
	}{{a, aToB, nil}, {aToB, a, errVersionStays}, {bToA, aToB, errVersionStays}, {team, a, errVersionStays}} {
		if err := (Maker{}).Endangers(t.Context(), key, []byte(c.before), []byte(c.after)); !errors.Is(err, c.want) {
			t.Errorf("from %s to %s: got %v, want %v", c.before, c.after, err, c.want)
		}
	}
}
