package keyscan

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strings"
)

// This file tells what a person has typed in a key's place from what a machine has drawn by chance.

// markers say that a value is no key. Each counts in lower case, in upper case and with a capital,
// so that chance seldom spells one.
var markers = []string{
	"example", "sample", "placeholder", "your", "dummy", "fake", "redacted", "changeme", "replace", "insert", "notreal", "xxxxx",
}

// published holds a piece of each key that a vendor or a standard prints in its manual.
var published = []string{
	"4eC39HqLyjWD", "BQokikJOvBiI", // Stripe
	"16C7e42F292c", "1B4a2e77838347", "e72e16c7e42f", // GitHub
	"DaGmWKa4JsXZ", "6LeIxAcTAAAA", // Google
	"Eby8vdM02xNO", "C2y6yDjf5/R+", // Azure's emulators
	"AAHdqTcvCH1v",                                 // Telegram
	"2YotnFZFEjr1", "tGzv3JOkF0XG", "7Fjfp0ZBr1Kt", // RFC 6749
	"czZCaGRSa3F0", "dGhlIHNhbXBs", // RFC 6749 and RFC 6455
	"MWYyZDFlMmU2",                   // Kubernetes
	"550e8400-e29b", "123e4567-e89b", // the UUIDs of every tutorial
	"ac0974bec39a", // the first account of Hardhat and Anvil
}

// judged is how much of a value decides. In a long key, chance would spell a marker somewhere.
const judged = 96

// isSample reports whether value is marked as no key, is a published one, or is mostly runs such
// as 0000, 1234 and abc.
func isSample(value []byte) bool {
	value = value[:min(len(value), judged)]
	text, folded := string(value), strings.ToLower(string(value))
	for _, marker := range markers {
		if at := strings.Index(folded, marker); at >= 0 && at+len(marker) <= len(text) {
			if rest := text[at+1 : at+len(marker)]; rest == marker[1:] || upper.has(text[at]) && rest == strings.ToUpper(rest) {
				return true
			}
		}
	}
	var typed marks
	typed.runs(value, 1)
	return containsAny(text, published) || typed.most(value)
}

// isCounting reports whether value is mostly two runs in turn, such as a1b2c3.
func isCounting(value []byte) bool {
	value = value[:min(len(value), judged)]
	var typed marks
	typed.runs(value, 2)
	return typed.most(value)
}

// isWords reports whether value is mostly words, runs and separators, as a name or a phrase is.
func isWords(value []byte) bool {
	value = value[:min(len(value), judged)]
	var typed marks
	typed.runs(value, 1)
	typed.words(value)
	return typed.most(value)
}

// stockWords are what the passwords of tutorials are made of.
var stockWords = []string{"pass", "p@ss", "pwd", "secret", "test", "admin", "token", "postgres", "root", "guest", "demo"}

// isStock reports whether a password is little more than one of stockWords.
func isStock(value []byte) bool {
	const short = 12
	return containsAny(string(bytes.ToLower(value)), stockWords) && (len(value) <= short || isWords(value))
}

// disguises are the digits and symbols that people write for letters.
var disguises = map[rune]rune{'0': 'o', '3': 'e', '4': 'a', '@': 'a', '5': 's', '$': 's'}

// isDisguisedStock reports whether a password spells one of stockWords with digits and symbols, as S3cr3tP@ssw0rd does.
func isDisguisedStock(value []byte) bool {
	return isStock(bytes.Map(func(r rune) rune { return cmp.Or(disguises[r], r) }, value))
}

// isEncodedPhrase reports whether value is the base64 of a placeholder, as in a sample of a Kubernetes Secret.
func isEncodedPhrase(value []byte) bool {
	text, err := base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(value, "="))
	return err == nil && !bytes.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) &&
		(isSample(text) || isWords(text))
}

// marks holds, for each byte of a value, whether something other than chance explains it.
type marks [judged]bool

func (m *marks) most(value []byte) bool {
	const longestShort = 20 // in a short value, a symbol is more likely a password's than a separator
	count := 0
	for at, c := range value {
		if m[at] || !alphanumeric.has(c) && len(value) > longestShort {
			count++
		}
	}
	return count*3 >= len(value)*2
}

// runs marks each three bytes, a stride apart, that are the same or count up.
func (m *marks) runs(value []byte, stride int) {
	for at := 2 * stride; at < len(value); at++ {
		a, b, c := value[at-2*stride]|' ', value[at-stride]|' ', value[at]|' '
		if a == b && b == c && stride == 1 || a+1 == b && (b+1 == c || b == '9' && c == '0') {
			m[at-2*stride], m[at-stride], m[at] = true, true, true
		}
	}
}

// words marks the stretches of letters that can be spoken, and the short pieces between separators.
func (m *marks) words(value []byte) {
	const leastWord, longestPiece = 4, 4
	for at := 0; at < len(value); {
		word := digit.run(value[at:])
		isNumber := len(word) > 0
		if !isNumber {
			word = upper.run(value[at:])
			if rest := lower.run(value[at+len(word):]); len(word) <= 1 {
				word = value[at : at+len(word)+len(rest)]
			} else if len(rest) > 0 { // its last capital begins the next word
				word = word[:len(word)-1]
			}
		}
		end := at + max(len(word), 1)
		first, last := at == 0 || !alphanumeric.has(value[at-1]), end == len(value) || !alphanumeric.has(value[end])
		isPiece := len(word) <= longestPiece && (first && last || isNumber && last && at > 0 && m[at-1])
		if isPiece || !isNumber && len(word) >= leastWord && (first || upper.has(word[0]) || m[at-1]) && canBeSpoken(word) {
			for i := at; i < end; i++ {
				m[i] = true
			}
		}
		at = end
	}
}

// canBeSpoken reports whether a word has a vowel for every five letters, and is not hexadecimal.
func canBeSpoken(word []byte) bool {
	vowels := 0
	for _, c := range word {
		if strings.IndexByte("aeiouy", c|' ') >= 0 {
			vowels++
		}
	}
	return vowels*5 >= len(word) && len(hexadecimal.run(word)) < len(word)
}

func containsAny(text string, pieces []string) bool {
	return slices.ContainsFunc(pieces, func(piece string) bool { return strings.Contains(text, piece) })
}
