package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode     = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	inlineCode     = regexp.MustCompile("`[^`\n]*`")
	markdownLink   = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	markdownTitle  = regexp.MustCompile(`(?m)^#+ (.+)`)
	notInAnAnchor  = regexp.MustCompile(`[^\w -]`)
	mentionOfAPage = regexp.MustCompile(`\bdocs/[\w-]+\.md(#[\w-]+)?`)
)

const repositoryRoot = "../.."

func TestEveryLinkInTheManualResolves(t *testing.T) {
	for _, page := range filesEndingIn(t, ".md") {
		text := inlineCode.ReplaceAllString(withoutFences(t, page), "")
		for _, link := range markdownLink.FindAllStringSubmatch(text, -1) {
			switch target := link[1]; {
			case strings.Contains(target, "://"):
			case strings.HasPrefix(target, "#"):
				checkTarget(t, page, page+target)
			default:
				checkTarget(t, page, filepath.Join(filepath.Dir(page), target))
			}
		}
	}
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	for _, file := range filesEndingIn(t, ".go", ".yml", ".yaml", ".service", ".sh") {
		text, err := os.ReadFile(file)
		must(t, err)
		for _, mention := range mentionOfAPage.FindAllString(string(text), -1) {
			checkTarget(t, file, filepath.Join(repositoryRoot, mention))
		}
	}
}

func filesEndingIn(t *testing.T, extensions ...string) (files []string) {
	must(t, filepath.WalkDir(repositoryRoot, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "dist"}, strings.TrimPrefix(file, repositoryRoot+"/")):
			return filepath.SkipDir
		case slices.Contains(extensions, filepath.Ext(file)):
			files = append(files, file)
		}
		return nil
	}))
	if len(files) == 0 {
		t.Fatalf("no file ends in %v", extensions)
	}
	return files
}

func withoutFences(t *testing.T, page string) string {
	text, err := os.ReadFile(page)
	must(t, err)
	return fencedCode.ReplaceAllString(string(text), "")
}

func checkTarget(t *testing.T, source, target string) {
	t.Helper()
	file, anchor, _ := strings.Cut(target, "#")
	if _, err := os.Stat(file); err != nil {
		t.Errorf("%s: %v", source, err)
	} else if anchor != "" && !slices.Contains(anchors(t, file), anchor) {
		t.Errorf("%s: %s has no heading for #%s", source, file, anchor)
	}
}

// anchors names a page's headings as GitHub does.
func anchors(t *testing.T, page string) (names []string) {
	for _, title := range markdownTitle.FindAllStringSubmatch(withoutFences(t, page), -1) {
		words := notInAnAnchor.ReplaceAllString(strings.ToLower(title[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}
