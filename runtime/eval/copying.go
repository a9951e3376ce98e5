package eval

import (
	"errors"
	"io/fs"
	"iter"
	"regexp"
	"strings"
	"unicode"

	"amux/gitops"
	"amux/gitops/refusal"
	"amux/skills"
	"amux/skills/suite"
)

// maxCopied is how many words in a row an edit may not share with a case.
const maxCopied = 8

// checkCopying refuses an edit that brings a run of any case's words into a file. Such an edit
// learns the test by heart. The refusal quotes nothing, since the case may be held out.
func checkCopying(result *gitops.Preview, cases []suite.Case) error {
	added := map[string]string{} // the file of each run that the edit adds
	for _, side := range []*gitops.View{result.After, result.Before} {
		for _, name := range result.Paths {
			text, err := fs.ReadFile(side.FS, name)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			for run := range wordRuns(string(text)) {
				if added[run] = name; side == result.Before {
					delete(added, run)
				}
			}
		}
	}
	for _, c := range cases {
		for _, text := range textsOf(c) {
			for run := range wordRuns(text) {
				if name, copied := added[run]; copied {
					return refusal.New(refusal.InvalidRequest,
						"The patch copies %d words in a row from a saved test into %s. "+
							"State the general rule in your own words, with no example from a case.", maxCopied, name)
				}
			}
		}
	}
	return nil
}

func textsOf(c suite.Case) []string {
	texts := append([]string{c.Prompt, c.Expected}, c.Assertions...)
	for _, m := range c.History {
		texts = append(texts, m.Text)
	}
	for _, check := range c.Checks {
		texts = append(texts, check.Texts...)
	}
	for _, file := range c.Files() {
		if skills.IsText(file.Data) {
			texts = append(texts, string(file.Data))
		}
	}
	return texts
}

// unspaced are the scripts that put no space between words. Two of their characters count as one word.
const unspaced = `\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}`

var wordPattern = regexp.MustCompile(`([` + unspaced + `])|[^\s\pZ` + unspaced + `]+`)

// wordRuns yields each run of maxCopied words, without its letter case and punctuation.
func wordRuns(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var halves []string // a word takes two entries, and an unspaced character one
		for _, match := range wordPattern.FindAllStringSubmatch(text, -1) {
			word := strings.Map(plainLetter, match[0])
			if word == "" {
				continue
			}
			if halves = append(halves, word); match[1] == "" {
				halves = append(halves, "")
			}
			if start := len(halves) - 2*maxCopied; start >= 0 && !yield(strings.Join(halves[start:], " ")) {
				return
			}
		}
	}
}

func plainLetter(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsNumber(r) {
		return unicode.ToLower(r)
	}
	return -1
}
