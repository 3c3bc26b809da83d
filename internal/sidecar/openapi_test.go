package sidecar

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const openAPIFile = "../../docs/openapi.json"

var update = flag.Bool("update", false, "write "+openAPIFile)

func TestOpenAPIDescribesTheHandlers(t *testing.T) {
	s := startSecured(t)
	client := s.client(t)
	_, served := s.do(t, client, "GET /v1/openapi.json", "", "")
	if *update {
		must(t, os.WriteFile(openAPIFile, served, 0o644))
	}
	published, err := os.ReadFile(openAPIFile)
	must(t, err)
	if !bytes.Equal(served, published) {
		t.Error("a route, a field or a role has changed; run `go test ./internal/sidecar -run OpenAPI -update`, and check that the difference only adds")
	}
	description, err := openapi3.NewLoader().LoadFromData(served)
	must(t, err)
	must(t, description.Validate(t.Context()))

	// These routes answer with no store and no broker.
	compiler := jsonschema.NewCompiler()
	for route, body := range map[string]string{
		"GET /v1/status": "", "GET /v1/failover/{name}": "", "POST /v1/failover/gossip": "{}", "POST /v1/failover/state": `{"group": "g"}`,
		"POST /v1/holds": "{}", "POST /v1/conflicts": "{}",
	} {
		code, answer := s.do(t, client, route, "reader", body)
		method, path, _ := strings.Cut(strings.ToLower(route), " ")
		schema, err := compiler.Compile(fmt.Sprintf("%s#/paths/%s/%s/responses/%d/content/application~1json/schema", openAPIFile, strings.ReplaceAll(path, "/", "~1"), method, code))
		must(t, err)
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(answer))
		must(t, err)
		if err := schema.Validate(document); err != nil || schema.Validate(true) == nil {
			t.Errorf("%s gives %s: %v", route, answer, err)
		}
	}
}
