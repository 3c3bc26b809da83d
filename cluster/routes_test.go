package cluster

import (
	"fmt"
	"strings"
	"testing"
)

func TestRoundsCoverEveryRouteThatAKeyCanNeed(t *testing.T) {
	for links, want := range map[string]string{ // "!" marks a filter; the target is t
		"t:a":                      "[]",
		"a:t t:a b:t t:b a:b b:a":  "[[a:t b:t]]",
		"a:b b:a b:t t:b":          "[[a:b] [b:t]]",
		"a:b b:c c:t t:a":          "[[a:b] [b:c] [c:t]]",
		"a:t! a:b b:t":             "[[a:b] [b:t]]",
		"a:t! a:b! b:t":            "[[a:b] [a:t b:t]]",
		"a:t! b:t! a:b! b:a! x:y!": "[[a:b b:a] [a:t b:t]]",
	} {
		var graph Graph
		for _, text := range strings.Fields(links) {
			link := Link{From: text[:1], To: text[2:3]}
			if strings.HasSuffix(text, "!") {
				link.Filter.Include = []string{"acme"}
			}
			graph = append(graph, link)
		}
		if got := fmt.Sprint(graph.Rounds("t")); got != want {
			t.Errorf("%s: got %s, want %s", links, got, want)
		}
	}
}
