package document

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"geosync/policy/merge"
)

// bytesPerUnit is about what a grant takes, of which large documents are made.
const bytesPerUnit = 64

// splitter reads units from JSON as it goes by. Building the whole value first takes several times as long.
type splitter struct {
	in    *jsontext.Decoder
	units merge.Units
	// essences has those of the values met so far, since most are repeats.
	essences map[*Shape]map[string]string
}

// splitObject returns false for a znode that is no JSON object.
func (s *Shape) splitObject(data []byte) (merge.Units, bool) {
	if jsontext.Value(data).Kind() != '{' || TooDeep(data) {
		return nil, false
	}
	if units, err := s.splitJSON(data); err == nil {
		return units, true
	}
	// A broker also takes a name twice, of which the last counts.
	object, ok := parseObject(data)
	return s.units(object), ok
}

// units splits a parsed value.
func (s *Shape) units(value any) merge.Units {
	units, _ := s.splitJSON(encode(value)) // that is sound JSON
	return units
}

func (s *Shape) splitJSON(data []byte) (merge.Units, error) {
	p := splitter{jsontext.NewDecoder(bytes.NewBuffer(data)), make(merge.Units, len(data)/bytesPerUnit), map[*Shape]map[string]string{}}
	if err := p.split(s, make([]byte, 0, 256)); err != nil {
		return nil, err
	}
	if _, err := p.in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("more follows the value")
	}
	return p.units, nil
}

func (p *splitter) split(s *Shape, unit []byte) error {
	if s.Form != Entries || p.in.PeekKind() != '{' {
		raw, err := p.in.ReadValue()
		if err == nil {
			p.add(s, unit, raw)
		}
		return err
	}
	_, err := p.in.ReadToken()
	for err == nil {
		var token jsontext.Token
		token, err = p.in.ReadToken()
		if err != nil || token.Kind() == '}' {
			break
		}
		name := token.String()
		err = p.split(s.child(name), appendName(unit, name))
	}
	return err
}

// add takes a value that is not split by entry.
func (p *splitter) add(s *Shape, unit []byte, raw jsontext.Value) {
	if string(raw) == "{}" || string(raw) == "[]" || string(raw) == "null" {
		return
	}
	if s.Form == Set {
		value, _ := parse(raw)
		if elements, ok := value.([]any); ok && allStrings(elements) {
			for _, element := range elements {
				p.units[string(appendName(unit, element.(string)))] = Member
			}
			return
		}
	}
	if essence := p.essence(s, raw); essence != "" {
		p.units[string(unit)] = essence
	}
}

func (p *splitter) essence(s *Shape, raw jsontext.Value) string {
	if isCanonical(raw) {
		if string(raw) == s.Default {
			return ""
		}
		return string(raw)
	}
	text, known := p.essences[s][string(raw)]
	if known {
		return text
	}
	value, _ := parse(raw)
	if essence := s.essence(value); essence != nil {
		text = string(encode(essence))
	}
	if p.essences[s] == nil {
		p.essences[s] = map[string]string{}
	}
	p.essences[s][string(raw)] = text
	return text
}

// isCanonical reports whether encode would spell a value just so.
func isCanonical(raw jsontext.Value) bool {
	switch raw.Kind() {
	case '0', 't', 'f':
		return true
	case '"':
		return !slices.ContainsFunc(raw, func(c byte) bool { return c == '\\' || c > '~' })
	default:
		return false
	}
}
