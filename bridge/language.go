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

// detect tells the language of a message, if it has enough words to. Chinese is
// full of English terms, and a lone "publish" or "LGTM" is anybody's.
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
