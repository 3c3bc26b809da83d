// Package strictjson reads requests. It passes over nothing, since a call that
// lost its "dryRun" or its "version" to a slip would do what was not asked.
package strictjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	kjson "sigs.k8s.io/json"

	"geosync/internal/display"
)

// arrayIndex matches the "[0]" of the path "topics[0].name".
var arrayIndex = regexp.MustCompile(`\[\d+\]`)

// Unmarshal reads exactly one JSON object into a struct. At any depth it refuses
// a field that is given twice, or that the struct does not have in that spelling
// and case. It does not look inside a json.RawMessage. Its errors are short,
// and quote no value.
func Unmarshal[T any](data []byte, into *T) error {
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		return errors.New("it is not a JSON object")
	}
	faults, err := kjson.UnmarshalStrict(data, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(mismatch.Value, " ") // a number's digits follow
		return fmt.Errorf("field %.80q cannot take this %s", mismatch.Field, kind)
	}
	if err != nil || len(faults) == 0 {
		return err
	}
	fault, ok := errors.AsType[kjson.FieldError](faults[0])
	if !ok {
		return faults[0]
	}
	path := fault.FieldPath()
	if strings.HasPrefix(fault.Error(), "duplicate") { // the library has no type for it
		return fmt.Errorf("field %.80q is given twice", path)
	}
	known := fieldPaths(reflect.TypeFor[T](), "")
	if len(known) == 0 {
		return fmt.Errorf("unknown field %.80q; send {}", path)
	}
	return fmt.Errorf("unknown field %.80q; %s", path, display.Suggest(arrayIndex.ReplaceAllString(path, ""), known))
}

// fieldPaths lists the fields of a type that does not hold itself, as "options.dryRun".
func fieldPaths(t reflect.Type, prefix string) (paths []string) {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			paths = append(paths, fieldPaths(field.Type, prefix)...)
		case field.IsExported() && name != "-":
			path := prefix + cmp.Or(name, field.Name)
			paths = append(paths, path)
			paths = append(paths, fieldPaths(field.Type, path+".")...)
		}
	}
	return paths
}
