package document

import (
	"regexp"
	"slices"
	"strings"
)

// Any text that users choose freely may be a secret, whatever its name. So a reader
// sees only the members of sets, and the text of the fields that are known to hold none.

// plainName matches the fields whose text is one of Pulsar's own words, or the name or address of something.
var plainName = regexp.MustCompile(`^(policy|topicType|inactiveTopicDeleteMode|subscription_auth_mode|schema_\w*strategy|` +
	`resource_group_name|antiAffinityGroup|entryFilterNames|managedLedgerStorageClassName|managedLedgerOffloadDriver|` +
	`managedLedgerOffloadedReadPriority|\w*Offload(Bucket|Region)|(brokerS|s)erviceUrl(Tls)?|listenerName|cluster|from|reason)$`)

// freeForm are the maps whose names users choose too.
var freeForm = []string{"properties", "parameters"}

func conceal(value any, name string, free bool) any {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			value[name] = conceal(field, name, free || slices.Contains(freeForm, name))
		}
	case []any:
		for i, element := range value {
			if _, text := element.(string); free || !text {
				value[i] = conceal(element, name, free)
			}
		}
	case string:
		if value != "" && (free || !plainName.MatchString(name)) {
			return Redacted
		}
	}
	return value
}

// Conceal returns, for a reader, what Redact gave.
func Conceal(redacted []byte) []byte {
	if object, ok := parseObject(redacted); ok {
		return encode(conceal(object, "", false))
	}
	return redacted
}

// ConcealValue returns, for a reader, what Show gave for a field.
func ConcealValue(field, shown string) string {
	value, ok := parse([]byte(shown))
	if !ok || field == Opaque {
		return shown
	}
	names := strings.Split(field, "/")
	free := slices.ContainsFunc(names, func(name string) bool { return slices.Contains(freeForm, name) })
	return string(encode(conceal(value, names[len(names)-1], free)))
}

// ConcealAll does that for each of the differences, in place.
func ConcealAll(differences []Difference) {
	for i, d := range differences {
		differences[i] = Difference{d.Field, ConcealValue(d.Field, d.Before), ConcealValue(d.Field, d.After)}
	}
}

// ConcealProperties hides every value, in place.
func ConcealProperties(properties map[string]string) {
	for name := range properties {
		properties[name] = Redacted
	}
}
