package policy

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestTheTableHasWhatEachReleaseWrites(t *testing.T) {
	kinds := map[string]Kind{"tenant": Tenant, "namespace": Namespace, "partitioned": PartitionedTopic, "resource": ResourceGroup, "cluster": ClusterRecord}
	for file, data := range realDocuments(t) {
		release, _ := ParseRelease(filepath.Base(filepath.Dir(file)))
		kind, _, _ := strings.Cut(strings.TrimSuffix(filepath.Base(file), ".json"), "-")
		var check func(f *Field, name string, value any)
		check = func(f *Field, name string, value any) {
			if !(reader{line: release.line()}).knows(f) {
				t.Errorf("%s has %s, which the table does not give to that release", file, name)
				return
			}
			parts, _ := value.(map[string]any)
			for part, value := range parts {
				check(f.Part(part), name+"/"+part, value)
			}
		}
		var doc any
		if err := json.Unmarshal(data, &doc); err != nil {
			t.Fatal(err)
		}
		check(documents[kinds[kind]], "", doc)
	}
}

func TestPoliciesNamesOnlyFieldsOfTheTable(t *testing.T) {
	var check func(typ reflect.Type, in ...*Field)
	check = func(typ reflect.Type, in ...*Field) {
		switch typ.Kind() {
		case reflect.Pointer:
			check(typ.Elem(), in...)
		case reflect.Map:
			check(typ.Elem(), in[0].Each)
		case reflect.Struct:
			for _, field := range reflect.VisibleFields(typ) {
				var found *Field
				for _, whole := range in {
					if part := whole.Fields[field.Tag.Get("json")]; part != nil {
						found = part
					}
				}
				if found != nil {
					check(field.Type, found)
				} else if !field.Anonymous {
					t.Errorf("the table lacks %s", field.Name)
				}
			}
		default:
		}
	}
	check(reflect.TypeFor[Policies](), documents[Namespace], documents[Tenant], documents[PartitionedTopic])
}
