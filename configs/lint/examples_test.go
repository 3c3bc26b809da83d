package lint

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"geosync/cluster"
	"geosync/policy"
)

func TestExamplesStandForEveryKey(t *testing.T) {
	part := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "*", "*", "?", "[ab]", "[^a]"}), 1, 3),
		func(tokens []string) string { return strings.Join(tokens, "") })
	glob := rapid.Map(rapid.SliceOfN(part, 1, 2), func(parts []string) string { return strings.Join(parts, "/") })
	words := []string{"a", "b", "c"}
	for i := 0; len(words[i]) < 3; i++ {
		words = append(words, words[i]+"a", words[i]+"b", words[i]+"c")
	}
	var names []string
	for _, tenant := range words {
		names = append(names, tenant)
		for _, namespace := range words {
			names = append(names, tenant+"/"+namespace)
		}
	}
	every := keys(names, nil)
	rapid.Check(t, func(t *rapid.T) {
		under := rapid.OneOf(rapid.Just("*"), glob).Draw(t, "under")
		lists := rapid.SliceOfN(rapid.SliceOfN(glob, 1, 3), 1, 3).Draw(t, "lists")
		verdicts := func(key policy.Key) string {
			text := fmt.Sprint(key.Kind)
			for _, list := range lists {
				text += fmt.Sprint(cluster.Filter{Include: list}.Allows(key), cluster.Filter{Exclude: list}.Allows(key))
			}
			return text
		}
		examples, err := newSearch().examples(under, lists, nil)
		if err != nil {
			t.Fatal(err)
		}
		covered := map[string]bool{}
		for _, key := range examples {
			covered[verdicts(key)] = true
		}
		for _, key := range every {
			if key.Under(under) && !covered[verdicts(key)] {
				t.Fatalf("no example is treated like %s: %v", key.Path, examples)
			}
		}
	})
}
