package configs

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"gopkg.in/yaml.v3"

	"geosync/policy"
	"geosync/policy/hold"
)

const schemaFile = "geosync.schema.json"

type definition struct {
	Properties     map[string]any
	Required, Enum []string
	Definitions    map[string]definition
}

func TestTheSchemaHasTheLoadersKeysAndWords(t *testing.T) {
	var schema definition
	readJSON(t, schemaFile, &schema)
	schema.Definitions["file"] = schema
	same := func(what string, got, want []string) {
		if !slices.Equal(set(got), set(want)) {
			t.Errorf("%s: the schema has %v, and the loader %v", what, set(got), set(want))
		}
	}
	for name, keys := range map[string][]key{
		"security": securityKeys, "pulsarSecurity": pulsarSecurityKeys, "storeSecurity": storeSecurityKeys, "serverSecurity": serverSecurityKeys,
		"clientTls": clientTLSKeys, "serverTls": serverTLSKeys, "oauth2": oauth2Keys, "secret": secretKeys, "caller": callerKeys,
		"file": fileKeys, "cluster": clusterKeys, "drift": driftKeys, "holds": holdsKeys, "approval": approvalKeys, "brake": brakeKeys, "link": linkKeys, "group": groupKeys, "probe": probeKeys, "local": localKeys, "concern": concernKeys,
		"mirror": mirrorKeys,
	} {
		var all, required []string
		for _, k := range keys {
			all = append(all, k.name)
			if k.required {
				required = append(required, k.name)
			}
		}
		same("keys of "+name, slices.Collect(maps.Keys(schema.Definitions[name].Properties)), all)
		same("required keys of "+name, schema.Definitions[name].Required, required)
	}
	same("kinds", schema.Definitions["kind"].Enum, policy.KindNames(policy.FilteredKinds()))
	same("reasons", schema.Definitions["reason"].Enum, hold.Routine())
	same("fields", schema.Definitions["field"].Enum, namespaceFields)
	same("optional paths", schema.Definitions["optionalPath"].Enum, policy.Optional())
}

func TestTheSchemaAcceptsSamplesAndRefusesMistakes(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaFile)
	if err != nil {
		t.Fatal(err)
	}
	validate := func(text string) error {
		var document any
		if err := yaml.Unmarshal([]byte(text), &document); err != nil {
			t.Fatal(err)
		}
		return schema.Validate(document)
	}
	files, _ := filepath.Glob("*.yaml")
	if len(files) == 0 {
		t.Fatal("no samples")
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err == nil {
			err = validate(string(data))
		}
		if err != nil {
			t.Errorf("%s: %v", file, err)
		}
	}
	for _, text := range []string{sample, secured} {
		if err := validate(text); err != nil {
			t.Error(err)
		}
	}
	for _, text := range []string{
		edit("gateway", "gatway"), edit("exclude", "exlude"), edit("10s", "ten"), edit("acme/*", "a/b/c"), edit("us-east -> us-west", "us-east"),
		onWest("drift: {edits: undo}"), onLink("    includeKinds: [brokers]"), sample + "replicate: [/admin]", sample + "local: [{namespaces: a, fields: b}]",
		onWest("security: {pulsar: {token: hush}}"), onWest("security: {store: {tls: {certFile: c}}}"), onWest("security: {store: {digest: {file: f, env: E}}}"),
		sample + "access: [{name: a, role: reader}]", sample + "access: [{name: a, role: admin, certificate: a}]",
	} {
		if validate(text) == nil {
			t.Errorf("accepted:\n%s", text)
		}
	}
}
