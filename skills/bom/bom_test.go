package bom

import (
	"io"
	"strings"
	"testing"
)

func TestOnlyALeadingMarkIsRemoved(t *testing.T) {
	for text, want := range map[string]string{"": "", "a": "a", Mark + "a": "a", Mark + Mark: Mark, "a" + Mark: "a" + Mark, "\xffa": "\xffa"} {
		read, err := io.ReadAll(NewReader(strings.NewReader(text)))
		if err != nil || string(read) != want || Trim(text) != want || string(TrimBytes([]byte(text))) != want {
			t.Errorf("%q: read %q (%v) and trimmed %q, want %q", text, read, err, Trim(text), want)
		}
	}
}

func TestNewReaderConvertsUTF16(t *testing.T) {
	if read, err := io.ReadAll(NewReader(strings.NewReader("\xff\xfeh\x00i\x00"))); err != nil || string(read) != "hi" {
		t.Errorf("read %q, %v", read, err)
	}
}
