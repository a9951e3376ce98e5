package gitops

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"amux/gitops/internal/patch"
	"amux/skills/bom"
)

// An addedText is the text that a change writes into one file.
type addedText struct {
	text string
	// numbers holds each line's number in the file. It is nil if text is the whole file.
	numbers []int
}

func addedTextOf(lines []patch.Line) (p addedText) {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(line.Text + "\n")
		p.numbers = append(p.numbers, line.Number)
	}
	p.text = text.String()
	return p
}

// line returns the number, in the file, of the line that follows prefix.
func (p addedText) line(prefix string) int {
	index := strings.Count(prefix, "\n")
	if p.numbers == nil {
		return index + 1
	}
	return p.numbers[index]
}

// secrets match lower-cased text. Each begins with a literal, which keeps the search quick.
var secrets = []*regexp.Regexp{
	regexp.MustCompile(`-----begin [a-z ]*private key`),
	regexp.MustCompile(`akia[a-z0-9]{16}\b`),
	regexp.MustCompile(`sk-(?:(?:ant|proj|live|test)-[a-z0-9_-]{20,}|[a-z0-9]{20,})`),
	regexp.MustCompile(`gh[pousr]_[a-z0-9]{30,}`),
	regexp.MustCompile(`github_pat_[a-z0-9_]{30,}`),
	regexp.MustCompile(`xox[abprs]-[a-z0-9-]{20,}`),
	regexp.MustCompile(`aiza[a-z0-9_-]{35}`),
	regexp.MustCompile(`bearer ` + opaque),
	regexp.MustCompile(`key` + assigned + opaque),
	regexp.MustCompile(`secret` + assigned + opaque),
	regexp.MustCompile(`token` + assigned + opaque),
	regexp.MustCompile(`password` + assigned + opaque),
}

const (
	assigned = `["']?[ \t]*[:=：][ \t]*["']?`
	// opaque matches a long value with a digit in it, which a placeholder rarely is.
	opaque = `(?:[a-z0-9/+_-]{10,}[0-9][a-z0-9/+_-]{5,}|[a-z0-9/+_-]{0,9}[0-9][a-z0-9/+_-]{15,})`
)

func (w *warnings) ofText(path string, p addedText) {
	text := strings.ReplaceAll(p.text, "\r\n", "\n")
	if p.numbers == nil || p.numbers[0] == 1 {
		text = bom.Trim(text)
	}
	if at := indexInvisible(text); at >= 0 {
		r, _ := utf8.DecodeRuneInString(text[at:])
		w.add(InvisibleCharacters, path, "line %d holds %U, which a diff does not show", p.line(text[:at]), r)
	}
	text = strings.ToLower(text)
	for _, secret := range secrets {
		if at := secret.FindStringIndex(text); at != nil {
			w.add(PossibleSecret, path, "line %d looks like a secret, and history keeps it for ever", p.line(text[:at[0]]))
			return
		}
	}
}

// LooksSecret reports whether text has what a Preview would warn of as PossibleSecret.
func LooksSecret(text string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(secrets, func(secret *regexp.Regexp) bool { return secret.MatchString(text) })
}

// indexInvisible returns the index of the first invisible character, or -1. Joiners and
// variation selectors inside an emoji do not count.
func indexInvisible(text string) int {
	inEmoji := false
	for at, r := range text {
		switch {
		case r >= ' ' && r <= '~' || r == '\n' || r == '\t':
			inEmoji = false
		case inEmoji && (r == '\u200d' || r == '\ufe0f'):
		case unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point),
			unicode.Is(unicode.Variation_Selector, r) && r != '\ufe0f':
			return at
		default:
			inEmoji = unicode.In(r, unicode.So, unicode.Sk)
		}
	}
	return -1
}
