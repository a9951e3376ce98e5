package main

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var project = os.DirFS("../..")

func matchesIn(t *testing.T, name, pattern string) (found []string) {
	t.Helper()
	text, err := fs.ReadFile(project, name)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(pattern).FindAllSubmatch(text, -1) {
		found = append(found, string(match[1]))
	}
	return found
}

func TestEveryGuaranteeNamesATestThatExists(t *testing.T) {
	var tests []string
	err := fs.WalkDir(project, ".", func(name string, _ fs.DirEntry, err error) error {
		if script, ok := strings.CutSuffix(name, ".txtar"); ok {
			tests = append(tests, strings.TrimPrefix(script, "testdata/scripts/"))
		} else if strings.HasSuffix(name, "_test.go") {
			tests = append(tests, matchesIn(t, name, `(?m)^func (Test\w+)`)...)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, cited := range matchesIn(t, "docs/dev/guarantees.md", "[|,] `(Test\\w+|[a-z]+/[a-z_-]+)`") {
		if !slices.Contains(tests, cited) {
			t.Errorf("there is no test %s", cited)
		}
	}
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md"} {
		found, _ := fs.Glob(project, pattern)
		pages = append(pages, found...)
	}
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, page := range pages {
		for _, link := range matchesIn(t, page, "(?s:```.*?```)|"+`\]\(([^):]+)\)`) { // none in a code block
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			isAnchor := func(heading string) bool {
				return strings.ReplaceAll(strings.ToLower(punctuation.ReplaceAllString(heading, "")), " ", "-") == anchor
			}
			if _, err := fs.Stat(project, target); err != nil || anchor != "" && !slices.ContainsFunc(matchesIn(t, target, `(?m)^#+ (.*)`), isAnchor) {
				t.Errorf("%s links to %s, which is not there", page, link)
			}
		}
	}
}
