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

// Fenced puts lines in a Markdown code block that nothing in them can close.
func Fenced(language, lines string) string {
	longest, run := 2, 0
	for _, b := range []byte(lines) {
		if run++; b != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(lines, "\n") + "\n" + fence
}

// quoted marks each line of what a model wrote, so that none can pass for amux's own.
func quoted(text string) string {
	return "│ " + strings.ReplaceAll(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), "\n", "\n│ ")
}
