package configs

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"geosync/internal/display"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gopkg.in/yaml.v3"
)

// decode undoes what editors and web pages do to a file unseen. A byte that is
// not UTF-8 becomes U+FFFD, which is harmless in a comment and refused in a value.
func decode(data []byte) string {
	data, _, _ = transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), data) // it replaces what is not valid
	text := string(data)
	text = strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\x1a")
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return '\n'
		case r == '\ufeff', r == '\u200b', r == '\u200e', r == '\u200f', r == '\u2060':
			return -1
		case unicode.Is(unicode.Zs, r):
			return ' '
		}
		return r
	}, text)
}

// document returns the root of the file's one YAML document, or nil.
func (l *loader) document(text string) *yaml.Node {
	// The YAML parser refuses these too, but names no line.
	if at := strings.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }); at >= 0 {
		fix := "remove it, and save the file as UTF-8 text"
		if text[at] == 0 {
			fix = "save the file as UTF-8; UTF-16 is read only with a byte-order mark"
		}
		l.report(lineAt(text, at), fmt.Sprintf("control character %q", []rune(text[at:])[0]), fix)
		return nil
	}
	var root *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			l.syntax(text, err)
			return nil
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		if root != nil {
			l.report(document.Line, "a second YAML document starts here", `remove the "---": one document describes every cluster`)
			return nil
		}
		root = document.Content[0]
	}
	if root == nil {
		l.report(1, "the file is empty", `add "clusters" and "links"`)
		return nil
	}
	budget := maxExpandedBytes
	if line := overflow(root, maxDepth, &budget); line > 0 {
		l.report(line, "the file nests too deeply or its aliases expand too far", "use fewer aliases, and none inside its own anchor")
		return nil
	}
	return root
}

const (
	maxDepth         = 32
	maxExpandedBytes = 4 * maxFileBytes
	bytesPerNode     = 16
)

// overflow returns the line at which the expanded document passes its bounds,
// or 0. Later walks can then follow aliases with no bounds of their own.
func overflow(node *yaml.Node, depth int, budget *int) int {
	*budget -= bytesPerNode + len(node.Value)
	if depth == 0 || *budget < 0 {
		return node.Line
	}
	if node.Alias != nil && overflow(node.Alias, depth-1, budget) > 0 {
		return node.Line
	}
	for _, child := range node.Content {
		if line := overflow(child, depth-1, budget); line > 0 {
			return line
		}
	}
	return 0
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// yaml.v3 gives these the line of the enclosing block, counted from 0.
	blockError = regexp.MustCompile(`^did not find expected (key|node content|'-'|',' or|<document)`)
	tabIndent  = regexp.MustCompile(`(?m)^ *\t[ \t]*[^ \t\n#]`)
	codeFence  = regexp.MustCompile("(?m)^ *```")
)

// syntax turns the parser's complaint into a line and a fix. It adds only what the parser hides.
func (l *loader) syntax(text string, err error) {
	const quoteGlob = `put a glob that starts with "*" or has "?" in quotes`
	match := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	what := match[2]
	fix := `check the indentation and quotes, and that a space follows each ":" and "-"`
	anchor := unknownAnchor.FindStringSubmatch(what)
	tab := tabIndent.FindStringIndex(text)
	fence := codeFence.FindStringIndex(text)
	switch {
	case anchor != nil: // it names no line
		line = lineAt(text, max(0, strings.Index(text, "*"+anchor[1])))
		what = "unknown anchor " + display.Quote(anchor[1])
		fix = `define it above with "&", or ` + quoteGlob
	case strings.Contains(what, "alphabetic or numeric"):
		fix = quoteGlob
	case blockError.MatchString(what):
		line++
		fix = "from this line on, check the indentation, brackets and quotes, and " + quoteGlob
	case fence != nil:
		line = lineAt(text, fence[0])
		what = "a Markdown code fence was pasted in"
		fix = "remove the lines of backticks"
	case tab != nil:
		line = lineAt(text, tab[0])
		what = "a tab is used to indent"
		fix = "indent with spaces"
	}
	l.report(max(line, 1), "not valid YAML: "+what, fix)
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
