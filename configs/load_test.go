package configs

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"geosync/cluster"
	"geosync/internal/display"
	"geosync/internal/store"
	"geosync/policy"
)

const sample = `clusters:
  us-east:
    store: zk:z1:2181,z2:2181/config
    pulsar: pulsar://b1:6650,b2:6650
    admin: http://b1:8080
    gateway: [s1:2182, s2:2182]
    api: [http://s1:7070, http://s2:7070]
  us-west:
    store: zk:z3:2181
    pulsar: pulsar://b3:6650
    admin: http://b3:8080
    api: http://s3:7070
    listenerName: external
    sessionTimeout: 10s
links:
  - us-east -> us-west
  - link: us-east <- us-west
    include: [acme/*]
    exclude: [acme/scratch-*]
`

var sampleConfig = &Config{
	History: 720 * time.Hour,
	Clusters: []Cluster{{
		Name: "us-east", Store: store.Address{Hosts: []string{"z1:2181", "z2:2181"}, Chroot: "/config"},
		Pulsar: "pulsar://b1:6650,b2:6650", Admin: "http://b1:8080",
		Gateways: []string{"s1:2182", "s2:2182"}, APIs: []string{"http://s1:7070", "http://s2:7070"},
		SessionTimeout: 5 * time.Second, MaxClockLead: 168 * time.Hour, Holds: policy.Holds{BrakeCount: 100, BrakeShare: 0.1},
	}, {
		Name: "us-west", Store: store.Address{Hosts: []string{"z3:2181"}},
		Pulsar: "pulsar://b3:6650", Admin: "http://b3:8080", APIs: []string{"http://s3:7070"},
		ListenerName: "external", TrustDeletes: true, SessionTimeout: 10 * time.Second, MaxClockLead: 168 * time.Hour, Holds: policy.Holds{BrakeCount: 100, BrakeShare: 0.1},
	}},
	Links: cluster.Graph{
		{From: "us-east", To: "us-west"},
		{From: "us-west", To: "us-east", Filter: cluster.Filter{Include: []string{"acme/*"}, Exclude: []string{"acme/scratch-*"}}},
	},
}

// edit returns the sample with each old text replaced by the new one after it.
func edit(pairs ...string) string {
	text := sample
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			panic("the sample lacks " + pairs[i])
		}
		text = strings.ReplaceAll(text, pairs[i], pairs[i+1])
	}
	return text
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func spellings() map[string]string {
	return map[string]string{
		"plain":               sample,
		"BOM":                 "\ufeff" + sample,
		"CRLF":                edit("\n", "\r\n"),
		"UTF-16LE":            inUTF16("\ufeff"+edit("\n", "\r\n"), binary.LittleEndian),
		"UTF-16BE":            inUTF16("\ufeff"+sample, binary.BigEndian),
		"Latin-1 comment":     "# Z\xfcrich\n" + sample,
		"document markers":    "---\n" + sample + "---\n",
		"non-breaking spaces": edit(" ", "\u00a0"),
		"tight arrows":        edit(" -> ", "->", " <- ", "<-"),
		"loose arrows":        edit(" -> ", "  - >\t", " <- ", "\u200b < --   "),
		"typeset arrows":      edit("->", "→", "<-", "<–"),
		"store with no zk":    edit("zk:", ""),
		"store as a URL":      edit("zk:", "zk://"),
		"default ports":       edit(":2181", "", ":6650", ""),
		"spaces after commas": edit(",z2", ", z2", ",b2", ", b2"),
		"trailing slashes":    edit("/config", "/config/", "z3:2181", "z3:2181/", "8080", "8080/", "7070", "7070/", "6650\n", "6650/\n"),
		"a list of one":       edit("http://s3:7070", "[http://s3:7070]"),
		"one glob, no list":   edit("[acme/*]", "acme/*"),
		"merge keys": edit("  us-east:", "  us-east:\n    <<: &both {admin: 'http://b1:8080'}",
			"    admin: http://b1:8080\n", "", "    listenerName: external", "    <<: [*both, {listenerName: external}, {listenerName: lost}]"),
	}
}

func TestEverySpellingLoadsTheSame(t *testing.T) {
	for name, text := range spellings() {
		t.Run(name, func(t *testing.T) {
			got, err := Parse("f.yaml", []byte(text))
			if err != nil || !reflect.DeepEqual(got, sampleConfig) {
				t.Errorf("got %+v, %v\nwant %+v", got, err, sampleConfig)
			}
			bare, err := Bare([]byte(text))
			got, _ = Parse("f.yaml", []byte(bare))
			if err != nil || !reflect.DeepEqual(got, sampleConfig) || strings.Contains(bare, "#") {
				t.Errorf("without comments it is %q, %v", bare, err)
			}
		})
	}
}

func TestLinksByDirection(t *testing.T) {
	clusters, _, _ := strings.Cut(sample, "links:")
	for links, want := range map[string]string{
		"[]":                  "[]",
		"[us-east<->us-west]": "[us-east:us-west us-west:us-east]",
		"[{link: us-west ↔ us-east, exclude: a}]": "[us-west:us-east!a us-east:us-west!a]",
	} {
		config, err := Parse("f.yaml", []byte(clusters+"links: "+links))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, link := range config.Links {
			got = append(got, strings.Join(append([]string{link.String()}, link.Filter.Exclude...), "!"))
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s gives %v, want %s", links, got, want)
		}
	}
}

func TestStoreSpellings(t *testing.T) {
	for text, want := range map[string]string{
		"zk:zk:2181":       "zk:zk:2181",
		"zk1:2181":         "zk:zk1:2181",
		"[::1]:2181,[::2]": "zk:[::1]:2181,[::2]:2181",
		"ZK:h/a/b":         "zk:h:2181/a/b",
	} {
		if store, wrong := parseStore(text); wrong != nil || store.String() != want {
			t.Errorf("%s gives %v, %v; want %s", text, store, wrong, want)
		}
	}
}

func TestEverySampleLoads(t *testing.T) {
	files, err := filepath.Glob("*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	for _, file := range files {
		if _, err := Load(file); err != nil {
			t.Error(err)
		}
	}
}

func TestLoadNamesAFileItCannotUse(t *testing.T) {
	dir := t.TempDir()
	huge := filepath.Join(dir, "huge")
	if err := os.WriteFile(huge, []byte(sample+strings.Repeat("#\n", maxFileBytes/2)), 0o600); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{
		huge:                       "the file is larger than 1 MiB",
		dir:                        "is a directory",
		filepath.Join(dir, "none"): "no such file",
	} {
		if _, err := Load(file); !errors.As(err, new(Problems)) || !strings.HasPrefix(err.Error(), file+": "+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, text := range spellings() {
		f.Add([]byte(text))
	}
	for _, c := range mistakes() {
		f.Add([]byte(c.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		config, err := Parse("f.yaml", data)
		if problems, ok := errors.AsType[Problems](err); ok {
			for _, p := range problems {
				if p.Message == "" || p.Fix == "" || display.Printable(p.String()) != p.String() {
					t.Errorf("unfit to show: %#v", p)
				}
			}
			return
		}
		if err != nil || len(config.Clusters) == 0 {
			t.Fatalf("got %+v, %v", config, err)
		}
		for _, c := range config.Clusters {
			if len(c.Store.Hosts) == 0 || c.Pulsar == "" || c.Admin == "" || len(c.APIs) == 0 ||
				len(c.Gateways) > 0 && len(c.Gateways) != len(c.APIs) {
				t.Errorf("accepted an incomplete cluster: %+v", c)
			}
		}
		for _, link := range config.Links {
			_, from := config.Cluster(link.From)
			_, to := config.Cluster(link.To)
			if !from || !to || link.From == link.To {
				t.Errorf("accepted the link %s", link)
			}
		}
	})
}

func TestEveryBooleanKeyTakesEverySpelling(t *testing.T) {
	for want, words := range map[bool]string{true: "true True TRUE yes Yes YES on On ON y Y", false: "false False FALSE no No NO off Off OFF n N"} {
		for word := range strings.FieldsSeq(words) {
			text := edit("    gateway:", "    syncOnMiss: "+word+"\n    holds: {retention: "+word+"}\n    gateway:") +
				"failover: {g: {clusters: [us-east, us-west], automatic: " + word + ", failback: " + word + "}}\n"
			cfg, err := Parse("f.yaml", []byte(text))
			if err != nil {
				t.Errorf("%s: %v", word, err)
				continue
			}
			east, group := cfg.Clusters[0], cfg.Failover[0]
			retention := map[bool]policy.Guard{true: policy.WhereInUse, false: policy.Nowhere}[want]
			if group.Automatic != want || group.Failback != want || (east.MissWait > 0) != want || east.Holds.Retention != retention {
				t.Errorf("%s gives %+v and %+v", word, group, east)
			}
		}
	}
}

func TestAddressesAsPulsarsOwnFilesSpellThem(t *testing.T) {
	ledgers := func(text string) (string, *mistake) {
		store, wrong := parseLedgerStore(text)
		return store.String(), wrong
	}
	for _, c := range []struct {
		parse      func(string) (string, *mistake)
		text, want string
	}{
		{parseAdmin, "http://h1:8080,h2:8080", "http://h1:8080,h2:8080"},
		{parseAdmin, "https://h1:8443;h2/pulsar/", "https://h1:8443,h2/pulsar"},
		{parseAdmin, "http://[::1]:8080, h2:8080/", "http://[::1]:8080,h2:8080"},
		{parsePulsar, "pulsar://a;b:7000", "pulsar://a:6650,b:7000"},
		{ledgers, "metadata-store:zk:h:2181", "zk:h:2181"},
		{ledgers, "metadata-store:zk:a:2181;b:2181/c", "zk:a:2181,b:2181/c"},
		{ledgers, "zk+hierarchical://h:2181/ledgers", "zk:h:2181/ledgers"},
		{ledgers, "zk+null://a:2181;b:2181/ledgers", "zk:a:2181,b:2181/ledgers"},
	} {
		if got, wrong := c.parse(c.text); wrong != nil || got != c.want {
			t.Errorf("%s gives %s, %v; want %s", c.text, got, wrong, c.want)
		}
	}
}
