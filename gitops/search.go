package gitops

import (
	"bytes"
	"context"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"amux/gitops/internal/git"
	"amux/gitops/refusal"
)

// maxSearchText is the most characters that can be searched for.
const maxSearchText = 500

// A Line is one line of a file, without its line break.
type Line struct {
	Path   string
	Number int
	Text   string
}

// Search calls found with each line of the local Pack's text files, under paths, that holds text
// in any letter case. It goes in the order of the paths' names, until found returns false.
func (l *Library) Search(ctx context.Context, revision Revision, text string, paths []string, found func(Line) bool) error {
	switch {
	case strings.TrimSpace(text) == "":
		return refusal.New(refusal.InvalidRequest, "There is nothing to search for. Give a word or a phrase.")
	case !utf8.ValidString(text) || strings.ContainsAny(text, "\r\n\x00"):
		return refusal.New(refusal.InvalidRequest, "A search looks at one line of text at a time. Give words from one line.")
	case utf8.RuneCountInString(text) > maxSearchText:
		return refusal.New(refusal.TooLarge, "A search takes %d characters at most. Give a shorter phrase.", maxSearchText)
	case revision == "": // no revision keeps the Contract
		return nil
	}
	syntax, pattern := grepPattern(text)
	err := l.local.grep(ctx, revision, syntax, pattern, paths, found)
	if _, failed := errors.AsType[*git.Error](err); failed &&
		strings.Contains(err.Error(), "Perl-compatible") { // git was built without them
		return l.local.grep(ctx, revision, "--extended-regexp", pattern, paths, found)
	}
	return err
}

func (r *packRepo) grep(ctx context.Context, revision Revision, syntax, pattern string, paths []string, found func(Line) bool) error {
	args := []string{"grep", "-I", "-n", "-z", "--no-column", "--no-color",
		"--ignore-case", syntax, "-f", "-", revision.id().String(), "--"}
	lines := &grepOutput{prefix: string(revision) + ":", found: found}
	err := r.git.Filter(ctx, strings.NewReader(pattern+"\n"), lines, append(args, paths...)...)
	if failed, ok := errors.AsType[*git.Error](err); lines.stopped || ok && failed.Exit == 1 { // 1 says that nothing matched
		return nil
	}
	return err
}

// grepPattern returns a pattern that matches only text. Git runs in the C locale, where it ignores
// the case of ASCII alone, so any other letter is spelled out in each of its cases. Such a pattern
// means the same as an extended regular expression, but git matches Perl's kind much faster.
func grepPattern(text string) (syntax, pattern string) {
	var expression strings.Builder
	syntax = "--fixed-strings"
	for _, r := range text {
		if r < utf8.RuneSelf || unicode.SimpleFold(r) == r {
			expression.WriteString(regexp.QuoteMeta(string(r)))
			continue
		}
		syntax = "--perl-regexp"
		expression.WriteString("(" + string(r))
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			expression.WriteString("|" + string(other))
		}
		expression.WriteString(")")
	}
	if syntax == "--fixed-strings" {
		return syntax, text
	}
	return syntax, expression.String()
}

// A grepOutput reads what git grep writes: REVISION:PATH, NUMBER and TEXT, with a NUL between two.
type grepOutput struct {
	prefix  string
	found   func(Line) bool
	partial []byte
	stopped bool
}

var errEnough = errors.New("no more lines are wanted")

func (g *grepOutput) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if g.partial = append(g.partial, piece...); !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		path, rest, _ := strings.Cut(strings.TrimPrefix(string(g.partial), g.prefix), "\x00")
		digits, text, _ := strings.Cut(rest, "\x00")
		number, _ := strconv.Atoi(digits)
		g.partial = g.partial[:0]
		if g.stopped = !g.found(Line{path, number, strings.TrimRight(text, "\r\n")}); g.stopped {
			return 0, errEnough
		}
	}
	return len(data), nil
}
