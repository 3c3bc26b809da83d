package lint

import (
	"fmt"
	"slices"
	"strings"

	"geosync/configs"
)

// Mermaid reads a label as Markdown, where stars and underscores vanish. The
// loader admits no other character that is special between quotes.
var mermaidText = strings.NewReplacer("*", "#42;", "_", "#95;")

// Mermaid draws the graph as a flowchart.
func Mermaid(cfg *configs.Config) string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	// Nodes are numbered, since a name such as "end" is a keyword.
	names := cfg.Names()
	for i, name := range names {
		fmt.Fprintf(&out, "  c%d[\"%s\"]\n", i, mermaidText.Replace(name))
	}
	for _, edge := range edges(cfg.Links) {
		arrow := "-->"
		if edge.twoWay {
			arrow = "<-->"
		}
		if label := Describe(edge.Filter); label != "" {
			arrow += `|"` + mermaidText.Replace(label) + `"|`
		}
		fmt.Fprintf(&out, "  c%d %s c%d\n", slices.Index(names, edge.From), arrow, slices.Index(names, edge.To))
	}
	return out.String()
}
