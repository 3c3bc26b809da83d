package lint

import (
	"fmt"
	"strings"
	"testing"

	"geosync/configs"
)

// file has a cluster for each letter.
func file(letters, rest string) string {
	text := "clusters:\n"
	for _, name := range letters {
		text += fmt.Sprintf("  %c: {store: z%[1]c, pulsar: 'pulsar://p%[1]c', admin: 'http://p%[1]c', gateway: 'g%[1]c:1', api: 'http://g%[1]c:2'}\n", name)
	}
	return text + rest
}

func load(t testing.TB, text string) *configs.Config {
	t.Helper()
	cfg, err := configs.Parse("f.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestFindings(t *testing.T) {
	triangle := func(direct, last string) string {
		return file("abc", "links: [{link: a -> b, "+direct+"}, a -> c, {link: c -> b, "+last+"}]")
	}
	pair := func(filter string) string { return file("ab", "links: [{link: a <-> b, "+filter+"}]\n") }
	moved := func(old, to string) string { return strings.Replace(pair(""), old, to, 1) }
	regions := func(a, b string) string {
		const inner = "{store: z, pulsar: 'pulsar://p', admin: 'http://p', gateway: 'g:1', api: 'http://g:2', external: {%s}}"
		return fmt.Sprintf("clusters: {a: "+inner+", b: "+inner+"}\nlinks: [a <-> b]", a, b)
	}
	const outerA = "pulsar: 'pulsar://a', api: 'http://ops/a'"
	var words, tenants, tangle []string
	for i := range 40 {
		words = append(words, fmt.Sprintf("'*/*word%d*'", i))
		tangle = append(tangle, fmt.Sprintf("'*%c*%c*/n%d'", 'a'+i%20, 'A'+i/2, i))
	}
	for i := range 500 {
		tenants = append(tenants, fmt.Sprintf("tenant%d/orders-*", i))
	}
	list := func(key string, globs []string) string { return key + ": [" + strings.Join(globs, ",") + "]" }
	for name, c := range map[string]struct{ text, want string }{
		"a literal is relayed":      {triangle("exclude: acme", ""), "relayed: link a:b excludes acme, but a key such as acme reaches b by a -> c -> b"},
		"both ways in are closed":   {triangle("exclude: acme/tmp-*", "exclude: [acme/tmp-*]"), ""},
		"globs overlap in part":     {triangle("exclude: acme/tmp-*", "exclude: [acme/tmp-, 'acme/tmp-?']"), "such as acme/tmp-xx reaches"},
		"several globs cover one":   {triangle("exclude: a*", "exclude: [a, 'a[^q]*', aq*]"), ""},
		"one letter slips through":  {triangle("exclude: a*", "exclude: [a, 'a[^qr]*', aq*]"), "such as ar reaches"},
		"a prefix meets a suffix":   {triangle("exclude: eu-*", "include: '*-prod'"), "such as eu-prod reaches"},
		"a tenant is taken along":   {triangle("exclude: acme", "exclude: acme/*"), "such as acme reaches"},
		"only local keys differ":    {triangle("exclude: pulsar*", "exclude: 'pulsar?*'"), ""},
		"a kind is relayed":         {triangle("excludeKinds: partitionedTopics", ""), "leaves out partitionedTopics, but a key such as persistent://x/x/x"},
		"a group is relayed":        {triangle("includeKinds: [partitionedTopics, globalTopicPolicies]", ""), "such as /admin/resourcegroups/x"},
		"an include is gone around": {triangle("include: acme", ""), "has no include that matches"},
		"includes split the keys":   {triangle("include: acme", "include: shop"), ""},
		"a diamond":                 {file("abcd", "links: [a -> b, a -> c, {link: b -> d, exclude: acme}, c -> d]"), "by a -> c -> d"},
		"a direct link is no relay": {file("abc", "links: [a -> b, {link: b -> c, exclude: acme}, a -> c]"), ""},
		"a spoke that only reads":   {file("abcd", "links: [a -> b, b -> c, c -> d, {link: d -> c, exclude: acme}]"), ""},
		"many words":                {triangle(list("exclude", words), list("exclude", words)), ""},
		"many tenants":              {triangle(list("exclude", tenants), list("exclude", tenants[:499])), "such as tenant499/orders- reaches"},
		"too tangled":               {triangle(list("exclude", tangle), ""), "unchecked: relays around filters could not be checked"},

		"topic policies are relayed": {triangle("excludeKinds: globalTopicPolicies", ""), "such as /admin/topic-policies/global/x/x/persistent/x"},

		"a caller's token in the clear": {file("a", "links: []\naccess: [{name: ci, role: reader, token: {env: T}}]"), "token-in-the-clear: callers' tokens"},
		"a token on this host":          {strings.Replace(file("a", "links: []\noperatorTokenFile: t"), "ga:2", "[::1]:2", 1), ""},
		"Pulsar's token in the clear": {
			strings.NewReplacer("pulsar://pa", "pulsar+ssl://pa", "'}", "', security: {pulsar: {token: {env: T}}}}").Replace(file("a", "links: []")),
			"the token for Pulsar would cross the network in the clear, to http://pa of a",
		},

		"an include is excluded":    {pair("include: [acme/a*, shop], exclude: [acme/a, 'acme/a?*']"), `matches-nothing: include "acme/a*" of link a <-> b matches only keys`},
		"part of an include is":     {pair("include: acme/a*, exclude: 'acme/a?*'"), ""},
		"an exclude is misspelt":    {pair("include: acme, exclude: acne/tmp"), `exclude "acne/tmp" of link a <-> b matches nothing`},
		"an exclude has no kind":    {pair("includeKinds: tenants, exclude: acme/tmp"), `exclude "acme/tmp"`},
		"globs with no tenants":     {pair("includeKinds: resourceGroups, include: acme"), "the globs of link a <-> b match nothing"},
		"a local tenant":            {pair("include: geosync"), "matches no key that replicates"},
		"an empty class":            {pair("exclude: 'a[z-a]'"), "matches no key that replicates"},
		"functions are not opted":   {pair("include: public/functions"), "add `replicate: [/admin/policies/public/functions]`"},
		"functions are opted in":    {pair("include: public/functions") + "replicate: /admin/policies/public/functions", ""},
		"records are not opted in":  {pair("includeKinds: clusterRecords"), "add `replicate: [/admin/clusters]`"},
		"records are opted in":      {pair("includeKinds: clusterRecords") + "replicate: /admin/clusters", ""},
		"a local rule on local key": {pair("") + "local: [{namespaces: pulsar/*, fields: persistence}]", `namespaces "pulsar/*" of local matches no key`},

		"a cluster with no link": {file("abc", "links: [a -> b]"), "unlinked: no link reaches or leaves c"},
		"a lone cluster":         {file("a", "links: []"), ""},

		"one store":            {moved("zb", "'zx,ZA:2181'"), "shared-address: store of a and store of b are both at za:2181"},
		"one ensemble":         {moved("zb", "za/b"), ""},
		"one broker":           {moved("pulsar://pb", "pulsar://pa:6650"), "pulsar of a and pulsar of b"},
		"one admin":            {moved("http://pb", "http://pa:80/"), "admin of a and admin of b"},
		"one proxy":            {moved("http://pb", "http://pa/b"), ""},
		"two networks":         {regions(outerA, "pulsar: 'pulsar://b', api: 'http://ops/b'"), ""},
		"one outer address":    {regions(outerA, "pulsar: 'pulsar://b', api: 'http://ops/a'"), "external.api of a and external.api of b"},
		"no outer broker":      {regions(outerA, "api: 'http://ops/b'"), "pulsar of a and pulsar of b"},
		"one gateway":          {moved("gb:1", "ga:1"), "gateway of a and gateway of b"},
		"an api on a gateway":  {moved("gb:2", "ga:1"), "gateway of a and api of b"},
		"a gateway on a store": {strings.Replace(moved("gb:1", "za:2181"), "store: za", "store: za/a", 1), "store of a and gateway of b"},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, f := range Check(load(t, c.text)) {
				got = append(got, f.Type+": "+f.Message+"; "+f.Fix)
			}
			if c.want == "" && len(got) > 0 || c.want != "" && (len(got) != 1 || !strings.Contains(got[0], c.want)) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func BenchmarkAMeshOf100(b *testing.B) {
	clusters, links := "clusters:\n", "links:\n"
	for i := range 100 {
		clusters += fmt.Sprintf("  c%d: {store: z%[1]d, pulsar: 'pulsar://p%[1]d', admin: 'http://p%[1]d', api: 'http://g%[1]d'}\n", i)
		for j := range i {
			links += fmt.Sprintf("  - {link: c%d <-> c%d, include: [t%[1]d, t%[2]d]}\n", i, j)
		}
	}
	cfg := load(b, clusters+links)
	for b.Loop() {
		if findings := Check(cfg); len(findings) > 0 {
			b.Fatal(findings[0])
		}
	}
}
