package keys

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"geosync/internal/display"
	"geosync/policy"
)

var typeNames = map[policy.Type]string{
	policy.Text: "text", policy.Flag: "true or false", policy.List: "a list", policy.Object: "an object",
	policy.Int: "a whole number", policy.Count: "a whole number", policy.Long: "a whole number", policy.Real: "a number",
}

func typeOf(value any) policy.Type {
	switch value := value.(type) {
	case map[string]any:
		return policy.Object
	case []any:
		return policy.List
	case json.Number:
		if _, err := value.Int64(); err != nil {
			return policy.Real
		}
		return policy.Long
	case bool:
		return policy.Flag
	default:
		return policy.Text
	}
}

func fitsType(name string, value any, f *policy.Field) error {
	want := typeNames[f.Type]
	got := typeNames[typeOf(value)]
	if want != got && (f.Type != policy.Real || typeOf(value) != policy.Long) {
		return fmt.Errorf("%s must be %s, not %s", name, want, got)
	}
	return nil
}

// fits checks a value against its field, all the way down. What the stored
// document has in the same place is known to some broker, so it passes.
func fits(name string, value any, f *policy.Field, stored any) error {
	if value == nil || f == nil || f.Type == policy.Anything {
		return nil
	}
	if err := fitsType(name, value, f); err != nil {
		return err
	}
	switch value := value.(type) {
	case map[string]any:
		old, _ := stored.(map[string]any)
		return fitsFields(name, value, f, old)
	case []any:
		old, _ := stored.([]any)
		return fitsElements(name, value, f.Each, old)
	case string:
		if value != stored {
			return fitsWord(name, value, f)
		}
	case json.Number:
		switch n, _ := value.Int64(); {
		case n < 0 && f.Type == policy.Count && value != stored:
			return fmt.Errorf("%s cannot be negative", name)
		case (n > math.MaxInt32 || n < math.MinInt32) && (f.Type == policy.Int || f.Type == policy.Count):
			return fmt.Errorf("%s is out of range: a broker reads up to %d there", name, math.MaxInt32)
		}
	}
	return nil
}

func fitsElements(name string, elements []any, each *policy.Field, stored []any) error {
	for _, element := range elements {
		if element == nil {
			continue
		}
		if err := fitsType("each element of "+name, element, each); err != nil {
			return err
		}
		if text, ok := element.(string); ok && !slices.Contains(stored, element) {
			if err := fitsWord(name, text, each); err != nil {
				return err
			}
		}
	}
	return nil
}

func fitsWord(name, text string, f *policy.Field) error {
	if f.Words != nil && !slices.Contains(f.Words, text) {
		return fmt.Errorf("%s cannot be %q; %s", name, text, display.Suggest(text, f.Words))
	}
	return nil
}

func fitsFields(name string, fields map[string]any, f *policy.Field, stored map[string]any) error {
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		path := strings.TrimPrefix(name+"/"+field, "/")
		part := f.Part(field)
		if _, isStored := stored[field]; part == nil && !f.Open && !isStored {
			known := slices.Concat(f.Names(), slices.Sorted(maps.Keys(stored)))
			return fmt.Errorf("unknown field %q; %s", path, display.Suggest(field, known))
		}
		if err := fits(path, fields[field], part, stored[field]); err != nil {
			return err
		}
	}
	return nil
}
