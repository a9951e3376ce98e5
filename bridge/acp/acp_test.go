package acp

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"amux/bridge"
	"amux/runtime/turn"
)

func TestNoTextClosesItsFence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"```", "````", "`", "~~~", "\n", "\n", " ", "a", "\r", "\x1b"}
	for range 2000 {
		var text strings.Builder
		for range random.IntN(12) + 1 {
			text.WriteString(pieces[random.IntN(len(pieces))])
		}
		if reply := text.String(); closingFence(reply+closingFence(reply)) != "" {
			t.Fatalf("%q is left open", reply)
		}
		block := diffBlock(text.String())
		fence, body, _ := strings.Cut(block, "diff\n")
		if strings.Index(body, fence) != len(body)-len(fence) || strings.ContainsAny(body, "\r\x1b") {
			t.Fatalf("%q became %q", text.String(), block)
		}
	}
}

func TestQuotedMarkupStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"Warning (dead_link): a\nb": "Warning (dead_link): a  \nb",
		"Reason: <!-- hidden":       "```\nReason: <!-- hidden\n```",
		"![](http://a.example/)":    "```\n![](http://a.example/)\n```",
		"__init__.py":               "```\n__init__.py\n```",
		"a\u202eb":                  "```\na<U+202E>b\n```",
	} {
		if got := prose(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestOnlyAWholeMessageWithTheCodeIsAboutThePreview(t *testing.T) {
	c := &codes{issued: &issuedCodes{}}
	c.issue(bridge.Event{Post: turn.Preview{ID: "shown"}})
	code := c.preview.code
	for text, about := range map[string]turn.PreviewID{
		"publish " + code:                  "shown",
		"publish " + strings.ToLower(code): "shown",
		"`publish  " + code + "`.\r\n":     "shown",
		"publish " + code + "?":            "",
		"publish " + code + "\nbut later":  "",
		"publish" + code:                   "",
		"/publish " + code:                 "",
		"confirm test " + code:             "",
		"/suggest " + code:                 "",
		code:                               "",
	} {
		m := turn.Message{Text: text, Material: text}
		if c.take(&m); m.About != about || strings.Contains(strings.ToUpper(m.Text+m.Material), code) {
			t.Errorf("%q became %+v", text, m)
		}
	}
	m := turn.Message{Text: "publish docs"}
	if c.take(&m); m.Text != "publish docs" {
		t.Errorf("an ordinary request became %q", m.Text)
	}
}

func TestALineThatIsTooLongIsRefusedAndTheNextIsRead(t *testing.T) {
	in := io.MultiReader(strings.NewReader(`{"id": 7, "params": "`), strings.NewReader(strings.Repeat("a", maxLine)),
		strings.NewReader("\"}\r\n\n"+`{"id": 8, "method": "initialize"}`))
	lines := make(chan line, 3)
	if err := readLines(t.Context(), in, lines); !errors.Is(err, errHungUp) || len(lines) != 2 {
		t.Fatalf("got %d lines and %v", len(lines), err)
	}
	if r, err := (<-lines).parse(); err == nil || string(r.ID) != "7" {
		t.Errorf("the long line gave id %s and %v", r.ID, err)
	}
	if r, err := (<-lines).parse(); err != nil || r.Method != "initialize" {
		t.Errorf("the next line gave %q and %v", r.Method, err)
	}
}

func TestAClientThatNeverReadsIsAbandoned(t *testing.T) {
	unread, w := io.Pipe()
	defer unread.Close()
	ctx, fail := context.WithCancelCause(t.Context())
	out := newOutput(w, fail)
	go out.abandon()
	if err := out.send(outgoing{}); !errors.Is(err, errHungUp) || ctx.Err() == nil {
		t.Errorf("got %v", err)
	}
}
