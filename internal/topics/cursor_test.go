package topics

import (
	"fmt"
	"testing"
)

func TestACursorsPropertiesAreReadOrUnknown(t *testing.T) {
	const cursor = "\x08\x01\x42\x0c\x0a\x04tier\x12\x04gold\x42\x05\x0a\x01k\x12\x00"
	for data, want := range map[string]string{
		cursor: "map[k: tier:gold] true", "\x08\x01": "map[] true",
		cursor[:8]: "map[] false", "\x47\x78" + cursor: "map[] false", "": "map[] false",
	} {
		if got := fmt.Sprint(cursorProperties([]byte(data))); got != want {
			t.Errorf("%q gives %s, want %s", data, got, want)
		}
	}
}
