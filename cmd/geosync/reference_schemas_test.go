package main

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
)

// schema is as much of a JSON Schema as the reference shows.
type schema struct {
	Ref                  string `json:"$ref"`
	Description          string
	Default              json.RawMessage
	Required             []string
	Properties           map[string]schema
	AdditionalProperties json.RawMessage
	Items                *schema
	AnyOf                []schema
	Options              *schema `json:"x-options"`
	Definitions          map[string]schema
}

func writeConfigurationKeys(t *testing.T, page *strings.Builder) {
	var root schema
	readJSON(t, "../../configs/geosync.schema.json", &root)
	startTable(page, "Configuration keys",
		"These come from the file's [JSON Schema](../configs/geosync.schema.json). [Configuration](configuration.md) shows them in use.",
		"Key", "Default", "Meaning")
	writeKeysUnder(t, page, root.Definitions, "", root)
}

func writeKeysUnder(t *testing.T, page *strings.Builder, definitions map[string]schema, parent string, s schema) {
	// The descriptions of these name their keys, which would otherwise fill the table.
	if slices.Contains([]string{"secret", "clientTls", "serverTls"}, path.Base(s.Ref)) {
		return
	}
	if s.Ref != "" {
		s = definitions[path.Base(s.Ref)]
	}
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		property := s.Properties[name]
		key := strings.TrimPrefix(parent+"."+name, ".")
		byDefault := code(strings.Trim(string(property.Default), `"`))
		if slices.Contains(s.Required, name) {
			byDefault = "required"
		}
		meaning := cmp.Or(property.Description, definitions[path.Base(property.Ref)].Description)
		writeRow(page, code(key), byDefault, plainText(meaning))
		writeKeysUnder(t, page, definitions, key, property)
	}
	for _, choice := range s.AnyOf {
		writeKeysUnder(t, page, definitions, parent, choice)
	}
	if s.Items != nil {
		writeKeysUnder(t, page, definitions, parent+"[]", *s.Items)
	}
	if strings.HasPrefix(string(s.AdditionalProperties), "{") {
		var named schema
		must(t, json.Unmarshal(s.AdditionalProperties, &named))
		writeKeysUnder(t, page, definitions, parent+".NAME", named)
	}
}

// writeRoutes reads openapi.json, which a test of the sidecar keeps current.
func writeRoutes(t *testing.T, page *strings.Builder) {
	var description struct {
		Paths map[string]map[string]struct {
			Summary     string
			Role        string `json:"x-role"`
			RequestBody struct {
				Content map[string]struct{ Schema schema }
			}
		}
	}
	readJSON(t, "../../docs/openapi.json", &description)
	startTable(page, "Routes",
		"Each route needs at least the [role](security.md#callers-of-the-api) that is shown. [openapi.json](openapi.json) has the types of the requests and answers.",
		"Route", "Role", "What it does", "Fields of the request")
	var withDryRun []string
	for _, route := range slices.Sorted(maps.Keys(description.Paths)) {
		for _, method := range slices.Sorted(maps.Keys(description.Paths[route])) {
			operation := description.Paths[route][method]
			var fields []string
			for _, body := range operation.RequestBody.Content {
				fields = append(fields, requestFields(body.Schema)...)
			}
			slices.Sort(fields)
			if slices.Contains(fields, code("dryRun")) || slices.Contains(fields, code("options.dryRun")) {
				withDryRun = append(withDryRun, route)
			}
			writeRow(page, code(strings.ToUpper(method)+" "+route), operation.Role, plainText(operation.Summary), strings.Join(fields, ", "))
		}
	}
	writeDryRuns(t, page, withDryRun)
}

func requestFields(s schema) (fields []string) {
	prefix := ""
	if s.Options != nil {
		s, prefix = *s.Options, "options."
	}
	for name := range s.Properties {
		fields = append(fields, code(prefix+name))
	}
	return fields
}
