package document

import (
	"bytes"
	"encoding/json"
	"reflect"
	"unicode/utf8"
)

// MaxDepth bounds the nesting of a document that is read as JSON. Pulsar's
// own documents nest five deep.
const MaxDepth = 64

// TooDeep reports whether data is JSON that nests deeper than MaxDepth.
func TooDeep(data []byte) bool {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == '{' || c == '['):
			depth++
			if depth > MaxDepth {
				return json.Valid(data)
			}
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return false
}

// parse reads one JSON value, keeping every digit of its numbers.
func parse(data []byte) (value any, ok bool) {
	if !utf8.Valid(data) || TooDeep(data) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil || len(bytes.Trim(data[decoder.InputOffset():], " \t\r\n")) > 0 {
		return nil, false
	}
	return value, true
}

func parseObject(data []byte) (map[string]any, bool) {
	value, _ := parse(data)
	object, ok := value.(map[string]any)
	return object, ok
}

// encode writes a parsed value with sorted keys, so equal values are equal text.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // parsed values always encode
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// Same reports whether two znodes parse to the same JSON, or are the same bytes.
func Same(a, b []byte) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, okX := parseObject(a)
	y, okY := parseObject(b)
	return okX && okY && reflect.DeepEqual(x, y)
}

// Rewrite returns the value that change makes of two values of a unit. An unset one is empty, and nil to change.
func Rewrite(old, next string, change func(old, next any) any) string {
	from, _ := parse([]byte(old))
	to, _ := parse([]byte(next))
	to = change(from, to)
	if to == nil {
		return next
	}
	return string(encode(to))
}

// Carry returns next with these top-level fields as old has them, or lacks them.
func Carry(next, old []byte, names ...string) []byte {
	to, ok := parseObject(next)
	from, _ := parseObject(old)
	changed := false
	for _, name := range names {
		// A flag that is off needs no removing.
		if value, has := from[name]; ok && has && !reflect.DeepEqual(to[name], value) {
			to[name] = value
			changed = true
		} else if !has && to[name] == true {
			delete(to, name)
			changed = true
		}
	}
	if !changed {
		return next
	}
	return encode(to)
}
