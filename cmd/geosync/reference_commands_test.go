package main

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"geosync/compaction/backup"
	"geosync/compaction/guard"
	"geosync/configs/lint"
	"geosync/internal/dr/drill"
	"geosync/internal/dr/failover"
	"geosync/internal/dr/migrate"
	"geosync/internal/ops/doctor"
	"geosync/internal/ops/history"
	"geosync/internal/ops/keys"
	"geosync/internal/ops/plan"
	"geosync/internal/ops/recovery"
	"geosync/internal/ops/setup"
	"geosync/internal/ops/split"
	"geosync/internal/ops/syncs"
	"geosync/internal/ops/verify"
	"geosync/internal/status/report"
	"geosync/synchronizer/breakglass"
)

const commandsIntroduction = `
## Commands

Each entry is the command's help, followed by the fields of its JSON output. A field marked ? can be absent.
Where commands share a field, such as the action of a change, the first of them explains it.
A setting's value is JSON text with secrets redacted, or empty if it is unset.
`

// printed has what each command prints with --output json, or nil if it prints no document.
var printed = map[string]any{
	"backup":         backup.Header{},
	"bypass off":     breakglass.State{},
	"bypass on":      breakglass.State{},
	"changes":        history.Changes{},
	"init":           setup.Draft{},
	"retire":         retirement{},
	"revert":         history.Reverted{},
	"split":          split.Progress{},
	"check":          checked{},
	"completion":     nil,
	"delete":         keys.Written{},
	"doctor":         doctor.Report{},
	"drill":          drill.Report{},
	"failover check": failover.Readiness{},
	"failover to":    failover.Moved{},
	"grant":          granted{},
	"get":            keys.Document{},
	"history":        history.History{},
	"holds":          listedHolds{},
	"holds approve":  decided{},
	"holds reject":   decided{},
	"holds separate": decided{},
	"log compact":    guard.Compacted{},
	"log rebuild":    recovery.Rebuilt{},
	"pause":          breakglass.State{},
	"put":            keys.Written{},
	"restore":        recovery.Restored{},
	"resume":         breakglass.State{},
	"run":            nil,
	"status":         report.Report{},
	"sync":           syncs.Synced{},
	"verify":         verify.Report{},
	"conflicts": struct {
		Conflicts []listedConflict `json:"conflicts"`
	}{},
	"log dump": struct {
		Cluster  string            `json:"cluster"`
		Messages []history.Message `json:"messages"`
		Next     string            `json:"next,omitempty"`
	}{},
	"migrate": struct {
		migrate.Report
		Error string `json:"error,omitempty"`
	}{},
	"plan": struct {
		Clusters []plan.Plan `json:"clusters"`
	}{},
	"version": struct {
		Version   string `json:"version"`
		GoVersion string `json:"goVersion"`
		Platform  string `json:"platform"`
	}{},
}

// repeatedHelp matches the lines that the help of every command has.
var repeatedHelp = regexp.MustCompile(`(?m)^Global flags:\n(.+\n)+\n|^Flags:\n  -h, --help .*\n\n|^  -h, --help .*\n`)

func writeCommands(t *testing.T, page *strings.Builder) {
	page.WriteString(commandsIntroduction)
	writeCommand(t, page, newRootCommand(&globals{}))
	for name := range meanings {
		if printed[name] == nil {
			t.Errorf("meanings has the command %s, which prints no document", name)
		}
	}
}

func writeCommand(t *testing.T, page *strings.Builder, cmd *cobra.Command) {
	words := strings.Fields(cmd.CommandPath())[1:]
	name := strings.Join(words, " ")
	document, listed := printed[name]
	if !listed && !cmd.HasSubCommands() {
		t.Errorf("printed lacks the command %s", name)
	}
	if listed || !cmd.HasParent() {
		help := invoke(t, append(words, "--help")...)
		help.expect(t, exitOK)
		fmt.Fprintf(page, "\n### %s\n\n```text\n%s```\n", cmd.CommandPath(), repeatedHelp.ReplaceAllString(help.stdout, ""))
	}
	if document != nil {
		outline := shape(reflect.TypeOf(document))
		fmt.Fprintf(page, "\nJSON: `%s`\n", outline)
		writeMeanings(t, page, name, outline)
	}
	if cmd.Annotations[allClusters] != "" {
		page.WriteString("\nWith no `--cluster`: `{clusters: [...]}`, with that for each\n")
	}
	if name == "check" {
		fmt.Fprintf(page, "\nWith `--explain`: `%s`, where `local` says why a key does not replicate\n\nWith `--graph`: `{format, graph}`\n", shape(reflect.TypeFor[lint.Explanation]()))
	}
	for _, sub := range cmd.Commands() {
		writeCommand(t, page, sub)
	}
}

// shape outlines the JSON of a type, and is empty for one that has no fields.
func shape(t reflect.Type) string {
	var inner, format string
	switch t.Kind() {
	case reflect.Pointer:
		return shape(t.Elem())
	case reflect.Slice:
		inner, format = shape(t.Elem()), "[%s]"
	case reflect.Map:
		inner, format = shape(t.Elem()), "{NAME: %s}"
	case reflect.Struct:
		inner, format = strings.Join(jsonFields(t), ", "), "{%s}"
	}
	if inner == "" {
		return ""
	}
	return fmt.Sprintf(format, inner)
}

func jsonFields(t reflect.Type) (fields []string) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			fields = append(fields, jsonFields(field.Type)...)
			continue
		}
		if !field.IsExported() || name == "-" {
			continue
		}
		name = cmp.Or(name, field.Name)
		if strings.Contains(options, "omit") {
			name += "?"
		}
		if inner := shape(field.Type); inner != "" {
			name += ": " + inner
		}
		fields = append(fields, name)
	}
	return fields
}
