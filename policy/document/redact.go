package document

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// Redacted stands in for a secret wherever a document is shown.
const Redacted = "<redacted>"

// secretName matches the names under which text is a credential. An offloader's
// extra settings have names of its own choosing, so all of them count.
var secretName = regexp.MustCompile(`(?i)secret|passw|passphrase|pwd|jaas|authorization|credential|token|(api|access|private|account).?key|authenticationParameters|ExtraConfigurations|PluginParams|FactoryConfig`)

// secretText matches text that is a credential under any name.
var secretText = regexp.MustCompile(`(?i)://[^/@\s]*:[^/@\s]+@|^(bearer|basic) \S+$|password=|\beyJ[\w-]+\.[\w-]+\.|PRIVATE KEY-----`)

// hide returns a value with the text under secret names replaced. Grants are
// lists, so a role's name never hides them.
func hide(value any, secret bool) any {
	switch value := value.(type) {
	case map[string]any:
		hidden := make(map[string]any, len(value))
		for name, field := range value {
			hidden[name] = hide(field, secret || secretName.MatchString(name))
		}
		return hidden
	case []any:
		hidden := make([]any, len(value))
		for i, element := range value {
			_, text := element.(string)
			hidden[i] = hide(element, secret && !text)
		}
		return hidden
	case string:
		if secret && value != "" || secretText.MatchString(value) {
			return Redacted
		}
	}
	return value
}

// Redact returns a znode as JSON that is fit to show. One that is not a JSON
// object could hide a secret anywhere, so only its size is given.
func Redact(data []byte) []byte {
	if object, ok := parseObject(data); ok {
		return encode(hide(object, false))
	}
	return encode(fmt.Sprintf("<%d bytes that are not a JSON object>", len(data)))
}

// Show returns a unit's value as JSON that is fit to show, or "" if it is unset.
func Show(unit, value string) string {
	if unit == Opaque && value != "" {
		return string(Redact([]byte(value[1:])))
	}
	parsed, ok := parse([]byte(value))
	if !ok {
		return ""
	}
	return string(encode(hide(parsed, secretName.MatchString(unit))))
}

// Unredact returns a JSON object with each redaction mark replaced by what the
// stored znode has in its place.
func Unredact(data, stored []byte) ([]byte, error) {
	object, ok := parseObject(data)
	if !ok {
		return nil, fmt.Errorf("it must be one JSON object, in UTF-8 and at most %d levels deep", MaxDepth)
	}
	old, _ := parseObject(stored)
	if err := reveal(object, old, ""); err != nil {
		return nil, err
	}
	return encode(object), nil
}

func reveal(object, stored map[string]any, prefix string) error {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if inner, ok := object[name].(map[string]any); ok {
			old, _ := stored[name].(map[string]any)
			if err := reveal(inner, old, prefix+name+"/"); err != nil {
				return err
			}
		} else if list, ok := object[name].([]any); ok && bytes.Contains(encode(list), []byte(Redacted)) {
			if !bytes.Equal(encode(list), encode(hide(stored[name], secretName.MatchString(prefix+name)))) {
				return fmt.Errorf("%s%s is a changed list that holds %s; give its values", prefix, name, Redacted)
			}
			object[name] = stored[name]
		} else if object[name] == Redacted {
			object[name], ok = stored[name].(string)
			if !ok {
				return fmt.Errorf("%s%s is %s, and no secret is stored there; give its value", prefix, name, Redacted)
			}
		}
	}
	return nil
}
