package topics

import (
	"bytes"

	"google.golang.org/protobuf/encoding/protowire"
)

// The fields of Pulsar's ManagedCursorInfo and StringProperty.
const (
	propertiesField protowire.Number = 8
	nameField       protowire.Number = 1
	valueField      protowire.Number = 2
)

// compressedMark starts metadata that a broker has compressed, which is not read.
var compressedMark = []byte{0x47, 0x78}

// cursorProperties returns a subscription's properties from its cursor's metadata.
func cursorProperties(data []byte) (properties map[string]string, known bool) {
	if len(data) == 0 || bytes.HasPrefix(data, compressedMark) {
		return nil, false
	}
	entries, known := bytesOf(data, propertiesField)
	properties = map[string]string{}
	for _, entry := range entries {
		name, _ := bytesOf(entry, nameField)
		value, _ := bytesOf(entry, valueField)
		properties[string(bytes.Join(name, nil))] = string(bytes.Join(value, nil))
	}
	return properties, known
}

// bytesOf returns each value of one field of a message, and whether that is well formed.
func bytesOf(message []byte, field protowire.Number) (values [][]byte, ok bool) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			return nil, false
		}
		if number == field && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			values = append(values, value)
		}
		message = message[size:]
	}
	return values, true
}
