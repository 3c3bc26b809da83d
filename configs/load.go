package configs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gopkg.in/yaml.v3"

	"geosync/internal/display"
	"geosync/internal/pulsar/admin"
)

const (
	maxFileBytes = 1 << 20
	maxProblems  = 50
)

// Load reads and checks a file. Its error is always a Problems.
func Load(file string) (*Config, error) {
	data, err := Read(file)
	if err != nil {
		return nil, err
	}
	return Parse(file, data)
}

// Read returns as much of a file as Parse needs. Its error is always a Problems.
func Read(file string) ([]byte, error) {
	data, err := read(file)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, Problems{{File: file, Message: display.Printable(err.Error()), Fix: "give the path of a readable YAML file"}}
	}
	return data, nil
}

func read(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFileBytes+1))
}

// Parse checks a file's contents. The file's name labels the problems, and
// relative paths start from its directory.
func Parse(file string, data []byte) (*Config, error) {
	l := &loader{file: file}
	var config *Config
	if len(data) > maxFileBytes {
		l.report(0, "the file is larger than 1 MiB", "check that this is geosync's configuration")
	} else if root := l.document(decode(data)); root != nil {
		config = l.config(root)
	}
	if len(l.problems) == 0 {
		return config, nil
	}
	slices.SortStableFunc(l.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	if l.full() {
		l.problems = append(l.problems, Problem{
			File: file, Message: fmt.Sprintf("stopped after %d problems", maxProblems), Fix: "mend these and check again",
		})
	}
	return nil, l.problems
}

// Bare returns a file without its comments, which may not be meant for its sidecars' callers.
func Bare(data []byte) (string, error) {
	l := new(loader)
	root := l.document(decode(data))
	if root == nil {
		return "", l.problems
	}
	dropComments(root)
	text, err := yaml.Marshal(root)
	return string(text), err
}

func dropComments(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
	for _, child := range node.Content {
		dropComments(child)
	}
}

// loader walks a document and goes on after a mistake, to report them all.
type loader struct {
	file     string
	problems Problems
}

func (l *loader) report(line int, what, fix string) {
	problem := Problem{File: l.file, Line: line, Message: display.Printable(what), Fix: display.Printable(fix)}
	// A mistake under an anchor is met once per alias.
	if !l.full() && !slices.Contains(l.problems, problem) {
		l.problems = append(l.problems, problem)
	}
}

func (l *loader) full() bool { return len(l.problems) >= maxProblems }

var fileKeys = []key{
	{name: "clusters", example: "{east: {store: ..., pulsar: ..., admin: ..., api: ...}}", required: true},
	{name: "links", example: "[east <-> west]", required: true},
	{name: "replicate", example: "[/admin/clusters]"},
	{name: "writeConcern", example: "[{namespaces: [acme], peers: majority}]"},
	{name: "local", example: "[{namespaces: [acme/*], fields: [persistence]}]"},
	{name: "operatorTokenFile", example: "/etc/geosync/token"},
	{name: "failover", example: "{orders: {clusters: [east, west]}}"},
	{name: "mirror", example: "[{namespaces: [acme/*]}]"},
	{name: "history", example: "720h"},
	{name: "access", example: "[{name: alice, role: operator, token: {file: alice.token}}]"},
}

func (l *loader) config(root *yaml.Node) *Config {
	fields, ok := l.fields(root, root.Line, "the file", fileKeys)
	if !ok {
		return nil
	}
	config := &Config{OptIn: set(list(l, fields["replicate"], parseOptIn)), History: admin.DefaultHistory}
	if history, ok := scalar(l, fields["history"], parseHistory); ok {
		config.History = history
	}
	if clusters, ok := fields["clusters"]; ok {
		config.Clusters = l.clusters(clusters)
	}
	for i := range config.Clusters {
		config.Clusters[i].Scope.OptIn = config.OptIn
	}
	if links, ok := fields["links"]; ok {
		config.Links = l.links(links, config.Names(), config.OptIn)
	}
	l.concerns(fields["writeConcern"], config)
	l.local(fields["local"], config)
	config.Failover = l.groups(fields["failover"], config.Names())
	config.Mirror = l.mirror(fields["mirror"])
	config.OperatorTokenFile, _ = scalar(l, fields["operatorTokenFile"], l.parseFileName)
	config.Access = l.access(fields["access"], config.Clusters)
	return config
}

func parseHistory(text string) (time.Duration, *mistake) {
	history, err := time.ParseDuration(text)
	if err != nil || history < 0 {
		return 0, &mistake{"is not a duration in hours, minutes or seconds", "write `720h` for 30 days, or `0s` to keep none"}
	}
	return history, nil
}

func (l *loader) parseFileName(text string) (string, *mistake) {
	switch {
	case display.Printable(text) != text:
		return "", &mistake{what: "has a control character"}
	case strings.HasPrefix(text, "~"):
		return "", &mistake{"starts with ~, which only a shell expands", "write the whole path"}
	case filepath.IsAbs(text):
		return text, nil
	}
	return filepath.Join(filepath.Dir(l.file), text), nil
}
