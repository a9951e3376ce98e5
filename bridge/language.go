package bridge

import (
	"fmt"
	"strings"
	"unicode"
)

// A Language is one that amux speaks.
type Language int

// The languages.
const (
	English Language = iota
	Chinese
)

// Pick returns the wording for l, formatted with args if there are any.
func (l Language) Pick(english, chinese string, args ...any) string {
	wording := english
	if l == Chinese {
		wording = chinese
	}
	if len(args) == 0 {
		return wording
	}
	return fmt.Sprintf(wording, args...)
}

// A wording is one fixed text in both languages.
type wording struct{ english, chinese string }

func (w wording) in(l Language) string { return l.Pick(w.english, w.chinese) }

// detect guesses the language of a message, and reports whether it has enough words to tell.
// Chinese messages often contain English terms, and anybody may write just "publish" or "LGTM".
func detect(text string) (Language, bool) {
	han := 0
	for _, r := range text {
		if unicode.Is(unicode.Han, r) {
			han++
		}
	}
	words := len(strings.FieldsFunc(text, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsSpace(r) }))
	if han > 0 && 2*han >= words {
		return Chinese, true
	}
	return English, words > 1
}
