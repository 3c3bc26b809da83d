package api

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/invopop/jsonschema"
)

// schemas keeps the JSON Schemas of the named structs in answers.
type schemas map[string]*jsonschema.Schema

// requestSchema names no struct and allows no unknown field. It requires no
// field either, since one that is left out is read as its zero value.
func requestSchema(t reflect.Type) *jsonschema.Schema {
	return generate(jsonschema.Reflector{RequiredFromJSONSchemaTags: true}, t)
}

func (s schemas) answerSchema(t reflect.Type) *jsonschema.Schema {
	if ref := s.refer(t); ref != jsonschema.EmptyID {
		return &jsonschema.Schema{Ref: ref.String()}
	}
	return orNull(s.define(t), t)
}

func (s schemas) define(t reflect.Type) *jsonschema.Schema {
	return generate(jsonschema.Reflector{AllowAdditionalProperties: true, Lookup: s.refer}, t)
}

// refer returns where a named struct is defined, and defines it on first use.
func (s schemas) refer(t reflect.Type) jsonschema.ID {
	if t.Kind() != reflect.Struct || t.Name() == "" || special(t) != nil {
		return jsonschema.EmptyID
	}
	name := t.String()
	if _, ok := s[name]; !ok {
		s[name] = nil // for a type that holds itself
		s[name] = s.define(t)
	}
	return jsonschema.ID("#/components/schemas/" + name)
}

func generate(r jsonschema.Reflector, t reflect.Type) *jsonschema.Schema {
	r.DoNotReference = true
	r.Mapper = special
	schema := r.ReflectFromType(t)
	schema.ID, schema.Version = "", "" // it is part of a larger document
	allowNulls(schema, t)
	return schema
}

// special has the types of which the library would say too little, or the wrong thing.
// Their descriptions are extras, since it clears that of a field.
func special(t reflect.Type) *jsonschema.Schema {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		return &jsonschema.Schema{Type: "string", Format: "date-time"}
	case t == reflect.TypeFor[time.Duration]():
		return &jsonschema.Schema{Type: "integer", Extras: object{"description": "Nanoseconds."}}
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()), t.Kind() == reflect.Interface:
		return &jsonschema.Schema{Extras: object{"description": "Any JSON."}}
	case pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return &jsonschema.Schema{Type: "string"}
	case reflect.Zero(t).CanUint():
		return &jsonschema.Schema{Type: "integer", Minimum: "0"}
	}
	return nil
}

// allowNulls adds what the library does not know: a nil that is not left out is written as null.
func allowNulls(schema *jsonschema.Schema, t reflect.Type) {
	switch {
	case t.Kind() == reflect.Pointer:
		allowNulls(schema, t.Elem())
	case schema.Properties != nil:
		for _, field := range reflect.VisibleFields(t) {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			if property, ok := schema.Properties.Get(cmp.Or(name, field.Name)); ok && field.IsExported() {
				allowNulls(property, field.Type)
				if !strings.Contains(options, "omit") {
					orNull(property, field.Type)
				}
			}
		}
	case schema.Items != nil, schema.AdditionalProperties != nil:
		element := cmp.Or(schema.Items, schema.AdditionalProperties)
		allowNulls(element, t.Elem())
		orNull(element, t.Elem())
	}
}

// orNull changes the schema of a type that can be nil, and returns it.
func orNull(schema *jsonschema.Schema, t reflect.Type) *jsonschema.Schema {
	switch kind := t.Kind(); {
	case kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map:
	case schema.Ref != "":
		*schema = jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Ref: schema.Ref}, {Type: "null"}}}
	case schema.Type != "":
		schema.Extras = object{"type": []string{schema.Type, "null"}}
		schema.Type = ""
	}
	return schema
}
