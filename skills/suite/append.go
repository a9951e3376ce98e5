package suite

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"amux/skills"
	"amux/skills/bom"
)

// A Draft is a case to save.
type Draft struct {
	Prompt     string    `json:"prompt"`
	History    []Message `json:"history,omitempty"`
	Assertions []string  `json:"assertions"`
}

// Append returns a Unit's suite file before and after d is added to it, with the next free
// number as its id. before is empty if the Unit has none. What is there keeps its layout.
func Append(pack fs.FS, unit skills.Unit, d Draft) (before, after skills.Files, err error) {
	source, err := locate(pack, unit)
	text := []byte("{\n  \"evals\": []\n}\n")
	if err == nil {
		before, err = skills.ReadUnits(pack, skills.Unit(source))
		text = before[source].Data
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if text, err = appendTo(text, d); err != nil {
		return nil, nil, fmt.Errorf("%s: %w", source, err)
	}
	return before, skills.Files{source: {Data: text, Executable: before[source].Executable}}, nil
}

func appendTo(file []byte, d Draft) ([]byte, error) {
	text := bom.TrimBytes(file)
	entries, err := parse(text)
	if err != nil {
		return nil, err
	}
	closing, indent := endOfList(text)
	if closing < 0 {
		return nil, errors.New(`it has no list to add to; put its cases in {"evals": [...]}`)
	}
	head := bytes.TrimRight(text[:closing], " \t\r\n")
	added := "\n" + indent + "  " + encode(struct {
		ID int `json:"id"`
		Draft
	}{freeID(entries), d}, indent+"  ", "  ") + indent
	if !bytes.HasSuffix(head, []byte("[")) {
		added = "," + added
	}
	if bytes.Contains(text, []byte("\r\n")) {
		added = strings.ReplaceAll(added, "\n", "\r\n")
	}
	if len(text)+len(added) > maxSize {
		return nil, errTooLarge
	}
	return slices.Concat(file[:len(file)-len(text)], head, []byte(added), text[closing:]), nil
}

func freeID(entries []any) int {
	taken := map[string]bool{}
	for _, entry := range entries {
		taken[asText(asObject(entry).first(idKeys...))] = true
	}
	id := len(entries) + 1
	for taken[fmt.Sprint(id)] {
		id++
	}
	return id
}

// endOfList returns the offset of the bracket that closes the cases of valid JSON, or -1, and how deep that list is indented.
func endOfList(text []byte) (closing int, indent string) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if opening, _ := decoder.Token(); opening == json.Delim('[') {
		return bytes.LastIndexByte(text, ']'), ""
	}
	for decoder.More() {
		key, _ := decoder.Token()
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			break
		}
		if isListKey(fmt.Sprint(key)) && value[0] == '[' {
			return int(decoder.InputOffset()) - 1, "  "
		}
	}
	return -1, ""
}
