package agent

import (
	"encoding/json"
	"fmt"
	"testing"

	values "amux/runtime/turn"
)

func TestNoPartOfAnAnswerVanishes(t *testing.T) {
	for block, want := range map[string]string{
		`{"type": "text", "text": ""}`:                                             "",
		`{"type": "image", "mimeType": "image/png", "data": "aGk="}`:               "image.png has hi",
		`{"type": "image", "mimeType": "image/png", "data": "?"}`:                  "image.png is not_sent",
		`{"type": "resource", "resource": {"uri": "file:///a/b.md", "text": "x"}}`: "b.md has x",
		`{"type": "resource_link", "uri": "file:///a/b.md"}`:                       " file:///a/b.md ",
		`{"type": "hologram"}`:                                                     "hologram.bin is not_sent",
	} {
		var c content
		if err := json.Unmarshal([]byte(block), &c); err != nil {
			t.Fatal(err)
		}
		got := c.words()
		switch file := c.file().(type) {
		case values.SentFile:
			got += fmt.Sprintf("%s has %s", file.Name, file.Data)
		case values.FileProblem:
			got += fmt.Sprintf("%s is %s", file.Name, file.Kind)
		}
		if got != want {
			t.Errorf("%s gives %q, want %q", block, got, want)
		}
	}
}
