package sidecar

import (
	"encoding/json"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
)

// cannotDestroy has the operators' routes that need no dry run, and why.
var cannotDestroy = map[string]string{
	"/v1/backup":         "it only reads",
	"/v1/log/memory":     "it only reads",
	"/v1/migrate/admit":  "it only adds a cluster to lists",
	"/v1/migrate/create": "it only adds topics, subscriptions and schemas",
	"/v1/migrate/note":   "it only sets one property of a namespace",
	"/v1/migrate/rewind": "it only has messages delivered again",
	"/v1/drill/create":   "it makes a canary, which expires",
	"/v1/drill/write":    "it sets a canary's property",
	"/v1/drill/traffic":  "it adds a message to a canary",
	"/v1/drill/exclude":  "it delays a canary's changes, and ends by itself",
}

type requestSchema struct {
	Properties           map[string]requestSchema
	Items                *requestSchema
	AdditionalProperties any
	Options              *requestSchema `json:"x-options"`
}

// closed reports whether no object with named fields allows others, at any depth.
func (r requestSchema) closed() bool {
	for _, property := range r.Properties {
		if !property.closed() {
			return false
		}
	}
	if r.Items != nil {
		return r.Items.closed()
	}
	return r.Properties == nil || r.AdditionalProperties == false
}

// post is a route as the sidecar describes it. The schema of a bundle is that of its options.
type post struct {
	role   string
	bundle bool
	schema requestSchema
}

func (p post) body(fields string) string {
	if p.bundle {
		return `{"options": ` + fields + `, "backups": 0}` + "\n"
	}
	return fields
}

func (s secured) posts(t *testing.T) map[string]post {
	var described struct {
		Paths map[string]map[string]struct {
			Role        string `json:"x-role"`
			RequestBody struct {
				Content map[string]struct{ Schema requestSchema }
			}
		}
	}
	_, description := s.do(t, s.client(t), "GET /v1/openapi.json", "", "")
	must(t, json.Unmarshal(description, &described))
	posts := map[string]post{}
	for path, methods := range described.Paths {
		operation := methods["post"]
		for _, content := range operation.RequestBody.Content {
			p := post{role: operation.Role, schema: content.Schema}
			if options := content.Schema.Options; options != nil {
				p.bundle, p.schema = true, *options
			}
			posts[path] = p
		}
	}
	if len(posts) == 0 {
		t.Fatal("no POST is described")
	}
	return posts
}

func TestEveryRouteRefusesWhatItDoesNotKnow(t *testing.T) {
	s := startSecured(t)
	client := s.client(t)
	for path, p := range s.posts(t) {
		if !p.schema.closed() {
			t.Errorf("the description of %s allows other properties", path)
		}
		for _, c := range []struct{ query, body, want string }{
			{"", p.body(`{"dry_run": true}`), "dry_run"},
			{"", p.body(`{}`) + `{"dryRun": true}`, "cannot read the request"},
			{"?dryRun=true", p.body(`{}`), "dryRun"},
		} {
			code, answer := s.do(t, client, "POST "+path+c.query, "operator", c.body)
			if code != http.StatusBadRequest || !strings.Contains(string(answer), c.want) {
				t.Fatalf("%s%s answers %q with %d %.200s", path, c.query, c.body, code, answer)
			}
		}
	}
}

func TestEveryRouteThatCanDestroyHasADryRun(t *testing.T) {
	s := startSecured(t)
	client, posts := s.client(t), s.posts(t)
	for path := range cannotDestroy {
		if posts[path].role != "operator" {
			t.Errorf("%s is in cannotDestroy, and is no operator's route", path)
		}
	}
	for path, p := range posts {
		if p.role != "operator" || cannotDestroy[path] != "" {
			continue
		}
		if _, ok := p.schema.Properties["dryRun"]; !ok {
			t.Errorf("%s needs a dryRun, or a reason in cannotDestroy", path)
			continue
		}
		// A refusal is logged with the same names, and waits for no store. But it reads no bundle.
		caller := "reader"
		if p.bundle {
			caller = "operator"
		}
		s.do(t, client, "POST "+path, caller, p.body(`{"dryRun": true}`))
		log, err := os.ReadFile(s.logFile)
		must(t, err)
		if !regexp.MustCompile(`route=` + path + ` .* dryRun=true`).Match(log) {
			t.Errorf("the audit line of %s does not say dryRun", path)
		}
	}
}
