package api

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"strings"
	"time"
)

// schemas gives the JSON Schema of what encoding/json makes of a type, and keeps
// those of named structs. A nil one is for requests: it names none, allows no unknown
// field, and requires no field, since one that is left out is read as its zero value.
type schemas map[string]object

func (s schemas) of(t reflect.Type) object {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case t == reflect.TypeFor[time.Duration]():
		return object{"type": "integer", "description": "Nanoseconds."}
	case pointer.Implements(reflect.TypeFor[json.Marshaler]()):
		return object{} // any JSON
	case pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		return object{"type": "string"}
	}
	switch zero := reflect.Zero(t); t.Kind() {
	case reflect.Pointer:
		return s.of(t.Elem())
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Slice, reflect.Array:
		if t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8 {
			return object{"type": "string", "contentEncoding": "base64"}
		}
		return object{"type": "array", "items": s.orNull(t.Elem())}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": s.orNull(t.Elem())}
	case reflect.Struct:
		return s.named(t)
	default:
		switch {
		case zero.CanInt():
			return object{"type": "integer"}
		case zero.CanUint():
			return object{"type": "integer", "minimum": 0}
		case zero.CanFloat():
			return object{"type": "number"}
		}
		return object{}
	}
}

// orNull allows for a value that is nil and is not left out.
func (s schemas) orNull(t reflect.Type) object {
	schema := s.of(t)
	switch kind := t.Kind(); {
	case kind != reflect.Pointer && kind != reflect.Slice && kind != reflect.Map:
	case schema["$ref"] != nil:
		return object{"anyOf": []object{schema, {"type": "null"}}}
	case schema["type"] != nil:
		schema["type"] = []any{schema["type"], "null"}
	}
	return schema
}

func (s schemas) named(t reflect.Type) object {
	if s == nil || t.Name() == "" {
		return s.fields(t)
	}
	name := t.String()
	if _, ok := s[name]; !ok {
		s[name] = nil // for a type that holds itself
		s[name] = s.fields(t)
	}
	return object{"$ref": "#/components/schemas/" + name}
}

func (s schemas) fields(t reflect.Type) object {
	properties, required := object{}, []string{}
	var add func(reflect.Type)
	add = func(t reflect.Type) {
		for field := range t.Fields() {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch {
			case field.Anonymous && name == "" && field.Type.Kind() == reflect.Struct:
				add(field.Type)
			case !field.IsExported() || name == "-":
			case strings.Contains(options, "omit"):
				properties[cmp.Or(name, field.Name)] = s.of(field.Type)
			default:
				properties[cmp.Or(name, field.Name)] = s.orNull(field.Type)
				required = append(required, cmp.Or(name, field.Name))
			}
		}
	}
	add(t)
	schema := object{"type": "object", "properties": properties}
	if s == nil {
		schema["additionalProperties"] = false
	} else if len(required) > 0 {
		schema["required"] = required
	}
	return schema
}
