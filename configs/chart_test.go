package configs

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"testing"
)

func TestTheChartTakesJustTheFilesKeys(t *testing.T) {
	type schema struct {
		Properties           map[string]schema
		AdditionalProperties json.RawMessage
		PropertyNames        struct{ Enum []string }
	}
	var values, cluster schema
	text, err := os.ReadFile("helm/geosync/values.schema.json")
	if err == nil {
		err = json.Unmarshal(text, &values)
	}
	file := values.Properties["config"].Properties
	if err == nil {
		err = json.Unmarshal(file["clusters"].AdditionalProperties, &cluster)
	}
	if err != nil {
		t.Fatal(err)
	}
	same := func(got []string, keys []key) {
		var want []string
		for _, k := range keys {
			want = append(want, k.name)
		}
		slices.Sort(got)
		slices.Sort(want)
		if !slices.Equal(got, want) {
			t.Errorf("the chart's schema has %q, want %q", got, want)
		}
	}
	same(slices.Collect(maps.Keys(file)), fileKeys)
	same(cluster.PropertyNames.Enum, clusterKeys)
}
