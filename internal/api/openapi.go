package api

import (
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"

	"geosync/configs"
)

const openAPIPath = "/v1/openapi.json"

type object = map[string]any

// endpoint is a handler, and all that OpenAPI says of it.
type endpoint struct {
	pattern string // "METHOD /path"
	handler http.Handler
	does    string
	private bool // only for the sidecars of one cluster
	role    configs.Role
	// in is nil for no body, and optional if an empty one will do.
	in       reflect.Type
	optional bool
	answers  map[int]answer
}

// answer has a media type and no more, or else the type of its document.
type answer struct {
	means, media string
	document     reflect.Type
}

func text(means string) answer { return answer{means: means, media: "text/plain"} }

func giving[Out any]() answer { return answer{means: "Done.", document: reflect.TypeFor[Out]()} }

func failing(means string) answer { return answer{means: means, document: reflect.TypeFor[failure]()} }

// postErrors are those of a Route. An open one gives only 400 and 409.
var postErrors = map[int]answer{
	http.StatusBadRequest:          failing("The request cannot be read: it has an unknown or repeated field, data after its end, or a query string."),
	http.StatusUnauthorized:        failing("The token or the certificate is missing or unknown."),
	http.StatusForbidden:           failing("The caller lacks the role, is a web page, or must be on the sidecar's host."),
	http.StatusConflict:            failing("The call failed."),
	http.StatusInternalServerError: failing("The sidecar cannot read the file that it checks credentials with."),
}

// openAPI describes these endpoints, from the types that their handlers use.
func openAPI(endpoints []endpoint) []byte {
	s := schemas{}
	paths := map[string]object{}
	shared := object{}
	for _, e := range endpoints {
		method, path, _ := strings.Cut(strings.TrimSuffix(e.pattern, "{$}"), " ")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(method)] = e.operation(s, method, path)
	}
	for code, a := range postErrors {
		shared[strconv.Itoa(code)] = a.response(s)
	}
	document, _ := json.MarshalIndent(object{ // maps and schemas always encode
		"openapi": "3.1.0",
		"info": object{
			"title": "geosync sidecar", "version": "1",
			"description": "x-role is the least role that may call a route: anyone, reader or operator. " +
				"With no callers in the configuration, whoever is on the sidecar's host is an operator. Later releases may add fields.",
		},
		"paths": paths,
		"components": object{
			"schemas": s, "responses": shared,
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}, "certificate": object{"type": "mutualTLS"}},
		},
	}, "", "  ")
	return document
}

func (e endpoint) operation(s schemas, method, path string) object {
	id := strings.ToLower(method)
	responses := object{}
	operation := object{"summary": e.does, "x-role": e.role, "security": []object{}, "responses": responses}
	var parameters []object
	for word := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '.' }) {
		name := strings.Trim(word, "{}")
		id += strings.ToUpper(name[:1]) + name[1:]
		if name != word {
			parameters = append(parameters, object{"name": name, "in": "path", "required": true, "schema": object{"type": "string"}})
		}
	}
	operation["operationId"] = id
	if parameters != nil {
		operation["parameters"] = parameters
	}
	if e.role != anyone {
		operation["security"] = []object{{"token": []configs.Role{e.role}}, {"certificate": []configs.Role{e.role}}}
	}
	if e.in != nil {
		operation["requestBody"] = object{"required": !e.optional, "content": content(e.in, requestSchema)}
	}
	for code, a := range e.answers {
		responses[strconv.Itoa(code)] = a.response(s)
		if a == postErrors[code] {
			responses[strconv.Itoa(code)] = object{"$ref": "#/components/responses/" + strconv.Itoa(code)}
		}
	}
	return operation
}

func (a answer) response(s schemas) object {
	if a.document == nil {
		return object{"description": a.means, "content": object{a.media: object{}}}
	}
	return object{"description": a.means, "content": content(a.document, s.answerSchema)}
}

func content(t reflect.Type, schemaOf func(reflect.Type) *jsonschema.Schema) object {
	media := contentType(reflect.New(t).Interface())
	if media == jsonMedia {
		return object{media: object{"schema": schemaOf(t)}}
	}
	schema := object{"description": "A backup, in its file's format."}
	if options, ok := t.FieldByName("Options"); ok {
		maps.Copy(schema, object{
			"description": `A line of JSON, {"options": OPTIONS, "backups": N}, and then N backups, with nothing else in the line or after them. x-options is the schema of OPTIONS.`,
			"x-options":   requestSchema(options.Type),
		})
	}
	return object{media: object{"schema": schema}}
}
