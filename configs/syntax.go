package configs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"geosync/internal/display"

	"gopkg.in/yaml.v3"
)

// decode undoes what editors and web pages do to a file unseen. A byte that is
// not UTF-8 becomes U+FFFD, which is harmless in a comment and refused in a value.
func decode(data []byte) string {
	text := string(data)
	if order := utf16Order(data); order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
	}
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

// utf16Order knows UTF-16 by its mark, or by a first character in ASCII.
func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2 || len(data)%2 != 0:
		return nil
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), data[0] != 0 && data[1] == 0:
		return binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}), data[0] == 0 && data[1] != 0:
		return binary.BigEndian
	}
	return nil
}

// document returns the root of the file's one YAML document, or nil.
func (l *loader) document(text string) *yaml.Node {
	// The YAML parser refuses these too, but names no line.
	if at := strings.IndexFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }); at >= 0 {
		l.report(lineAt(text, at), fmt.Sprintf("control character %q", []rune(text[at:])[0]), "remove it, and save the file as UTF-8 text")
		return nil
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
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
	// Between brackets, yaml.v3 ends an unquoted word at a question mark.
	bareQuestion = regexp.MustCompile(`(?m)^[^#\n]*?[\[{,:] *[-=.\w*/]*\?`)
	codeFence    = regexp.MustCompile("(?m)^ *```")
)

// syntax turns the parser's complaint into a line and a fix.
func (l *loader) syntax(text string, err error) {
	const quoteStar = `put a glob that starts with "*" in quotes`
	match := syntaxError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(match[1])
	what, fix := match[2], `check the indentation and quotes, and that a space follows each ":" and "-"`
	if anchor := unknownAnchor.FindStringSubmatch(what); anchor != nil {
		line = lineAt(text, max(0, strings.Index(text, "*"+anchor[1])))
		what, fix = "unknown anchor "+display.Quote(anchor[1]), "define it above with \"&\", or "+quoteStar
	} else if mark := bareQuestion.FindStringIndex(text); mark != nil && parsesWithout(text, "?") {
		line, fix = lineAt(text, mark[1]), `put a glob that has "?" in quotes`
	} else if strings.Contains(what, "alphabetic or numeric") {
		fix = quoteStar
	} else if fence := codeFence.FindStringIndex(text); fence != nil {
		line, what, fix = lineAt(text, fence[0]), "a Markdown code fence was pasted in", "remove the lines of backticks"
	} else if tab := tabIndent.FindStringIndex(text); tab != nil {
		line, what, fix = lineAt(text, tab[0]), "a tab is used to indent", "indent with spaces"
	} else if blockError.MatchString(what) {
		line, fix = line+1, "from this line on, check the indentation, brackets and quotes"
	}
	l.report(max(line, 1), "not valid YAML: "+what, fix)
}

// parsesWithout reports whether a sign is all that the parser objects to.
func parsesWithout(text, sign string) bool {
	return yaml.Unmarshal([]byte(strings.ReplaceAll(text, sign, "x")), new(yaml.Node)) == nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
