package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"

	"amux/gitops/refusal"
)

// maxResult is the most bytes of JSON in a result. Agents cut longer ones, or
// replace them with a pointer to a file.
const maxResult = 40_000

// encode is for the types of this package, which always have a JSON form.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

// prefix returns as much of text as fits in room bytes of JSON, in whole characters.
func prefix(text string, room int) string {
	cut := func(n int) string {
		for n > 0 && n < len(text) && !utf8.RuneStart(text[n]) {
			n--
		}
		return text[:n]
	}
	longest := min(len(text), max(room, 0))
	if len(encode(cut(longest))) <= room {
		return cut(longest)
	}
	return cut(sort.Search(longest, func(n int) bool { return len(encode(cut(n+1))) > room }))
}

// wholeLines is prefix, less a last line that would be cut short.
func wholeLines(text string, room int) string {
	part := prefix(text, room)
	if end := strings.LastIndexByte(part, '\n'); len(part) < len(text) && end >= 0 {
		return part[:end+1]
	}
	return part
}

// leading returns as many items as fit in room bytes of JSON. It is never nil.
func leading[T any](items []T, room int) []T {
	kept := []T{}
	for _, item := range items {
		room -= len(encode(item)) + 1
		if room < 0 {
			break
		}
		kept = append(kept, item)
	}
	return kept
}

type failure struct {
	Error *refusal.Error `json:"error"`
}

// bounded makes a refusal fit, and says what it left out.
func bounded(refused *refusal.Error) failure {
	short := *refused
	short.Message = prefix(refused.Message, maxResult/4)
	short.Findings, short.Reasons = leading(refused.Findings, maxResult*2/3), leading(refused.Reasons, maxResult*2/3) // it has one or the other
	if more := len(refused.Findings) - len(short.Findings) + len(refused.Reasons) - len(short.Reasons); more > 0 {
		short.Message += fmt.Sprintf(" %d more findings did not fit; mend these and try again to see them.", more)
	}
	return failure{&short}
}
