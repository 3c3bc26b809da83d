package document

import (
	"maps"
	"strings"
	"testing"

	"geosync/policy/merge"
)

var sample = &Shape{Form: Entries, Fields: map[string]*Shape{
	"roles":   {Form: Set},
	"labels":  {Form: Entries},
	"offload": {Form: Entries, Optional: true},
	"actions": {Unordered: true},
	"limit":   {Default: "-1"},
}}

func TestTheShapeDecidesTheUnits(t *testing.T) {
	for data, want := range map[string]merge.Units{
		`{"roles":["b","a"]}`:                        {"/roles/a": Member, "/roles/b": Member},
		`{"labels":{"a/~b":"<&>"}}`:                  {"/labels/a~1~0b": `"<&>"`},
		`{"unknown":{"y":1, "x":2, "z":null}}`:       {"/unknown": `{"x":2,"y":1}`},
		`{"actions":["w","r"]}`:                      {"/actions": `["r","w"]`},
		`{"limit":9007199254740993}`:                 {"/limit": "9007199254740993"},
		`{"roles":["a",1],"labels":5}`:               {"/roles": `["a",1]`, "/labels": "5"},
		`{"limit":-1,"a":null,"b":[],"c":{"d":{}}} `: {},
	} {
		if got := sample.Split([]byte(data)); !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", data, got, want)
		}
	}
}

func TestWhatIsNotAJSONObjectTravelsAsBytes(t *testing.T) {
	deep := strings.Repeat(`{"a":`, MaxDepth+1) + "1" + strings.Repeat("}", MaxDepth+1)
	for _, data := range []string{"", "[1]", "null", `{"a":1}x`, "{\"a\":\"\xff\"}", deep} {
		doc := sample.Read([]byte(data))
		if got := sample.Render(doc.Units, []byte("{}")); !doc.IsOpaque() || !got.Exists() || string(got.Data) != data {
			t.Errorf("%q came back as %q, from %v", data, got.Data, doc.Units)
		}
	}
	if TooDeep([]byte(`{"a":"\"` + strings.Repeat("[", 2*MaxDepth) + `"}`)) {
		t.Error("brackets in a string count as nesting")
	}
}

func TestRenderEditsTheTemplateNoMoreThanItMust(t *testing.T) {
	for _, c := range []struct{ name, template, units, want string }{
		{"no edit keeps the bytes", `{ "z":1, "a":null }`, `{"z":1}`, `{ "z":1, "a":null }`},
		{"empty fields stay", `{"a":null,"b":[]}`, `{"z":1}`, `{"a":null,"b":[],"z":1}`},
		{"a set keeps its order", `{"roles":["c","x","b"]}`, `{"roles":["a","b","c"]}`, `{"roles":["c","b","a"]}`},
		{"an unset field gets its default", `{"limit":5,"z":1}`, `{}`, `{"limit":-1}`},
		{"only an optional object goes when empty", `{"offload":{"a":1},"labels":{"a":1}}`, `{}`, `{"labels":{}}`},
		{"a value of the wrong form gives way", `{"labels":5}`, `{"labels":{"a":1}}`, `{"labels":{"a":1}}`},
	} {
		if got := sample.Render(sample.Split([]byte(c.units)), []byte(c.template)); string(got.Data) != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got.Data, c.want)
		}
	}
}

func TestSameIgnoresOnlyLayout(t *testing.T) {
	for other, want := range map[string]bool{`{ "b":2, "a":1 }`: true, `{"a":1,"b":2,"c":null}`: false, `{"a":1,"b":3}`: false} {
		if Same([]byte(`{"a":1,"b":2}`), []byte(other)) != want {
			t.Errorf("%s: want %t", other, want)
		}
	}
	if Same([]byte("x"), []byte("y")) {
		t.Error("different bytes are the same")
	}
}

func TestCarryKeepsTheOldFlags(t *testing.T) {
	for _, c := range [][3]string{
		{`{"a":1,"deleted":true}`, `{"deleted":false}`, `{"a":1,"deleted":false}`},
		{`{"a":1,"deleted":true}`, ``, `{"a":1}`},
		{`{"deleted":false, "a":1}`, `{}`, `{"deleted":false, "a":1}`},
		{`bytes`, `{"deleted":true}`, `bytes`},
	} {
		if got := Carry([]byte(c[0]), []byte(c[1]), "deleted"); string(got) != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

// A document's units, rendered over any template, read back as those units.
func FuzzRender(f *testing.F) {
	f.Add([]byte(`{"roles":["a"],"labels":{"a/":1},"limit":3}`), []byte(`{"roles":[1],"labels":5,"offload":{"a":1}}`))
	f.Add([]byte(`{"roles":7,"offload":[1]}`), []byte(`{"roles":["a"],"offload":{"a":1},"actions":[2,1]}`))
	f.Fuzz(func(t *testing.T, data, template []byte) {
		units := sample.Split(data)
		if got := sample.Render(units, template); !maps.Equal(sample.Split(got.Data), units) {
			t.Errorf("%q over %q gives %q", data, template, got.Data)
		}
	})
}
