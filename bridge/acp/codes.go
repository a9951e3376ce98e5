package acp

import (
	"crypto/rand"
	"regexp"
	"strings"
	"sync"

	"amux/bridge"
	"amux/runtime/turn"
)

// codeLength gives a code 40 random bits.
const codeLength = 8

// issuedCodes are all that this process has shown, in any session.
type issuedCodes struct{ sync.Map }

func (i *issuedCodes) has(word string) bool {
	_, found := i.Load(strings.ToUpper(word))
	return found
}

var longWord = regexp.MustCompile(`[A-Za-z0-9]{8,}`)

// hide takes every code out of text, even one that runs into other letters.
func (i *issuedCodes) hide(text string) string {
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		for at := 0; at+codeLength <= len(word); at++ {
			if i.has(word[at : at+codeLength]) {
				return "[a confirmation code]"
			}
		}
		return word
	})
}

// A shownCode is a code, and the preview or plan that it was shown under.
type shownCode struct {
	code  string
	about turn.PreviewID
}

// codes holds the codes of one session's latest preview and plan. They are never stored.
type codes struct {
	issued *issuedCodes

	mu            sync.Mutex
	preview, plan shownCode
}

// issue makes the code for a Preview or a Plan, which ends the one before, and words how to use it.
func (c *codes) issue(e bridge.Event) (footer string) {
	t := shownCode{about: e.Preview().ID}
	for !strings.ContainsAny(t.code, "234567") { // with a digit, it is no word
		t.code = rand.Text()[:codeLength]
	}
	c.issued.Store(t.code, nil)
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.Type() == bridge.Plan {
		c.plan = t
		return e.Language.Pick("Send `confirm test %s` to run exactly this, or /discard it. That publishes nothing.",
			"回复 `confirm test %s` 即按此运行，或发送 /discard 放弃。这不会发布任何内容。", t.code)
	}
	c.preview = t
	return e.Language.Pick("Send `publish %s` and exactly this is published. Or say what else should change, or /discard it.",
		"回复 `publish %s` 即按此发布；也可以继续提出修改，或发送 /discard 放弃。", t.code)
}

// confirmation matches a whole message that gives a code, as it is typed or copied.
var confirmation = regexp.MustCompile("^[\\s`]*(/?)(?i:(publish)|confirm\\s+test)[\\s\u00a0\u3000]+([A-Za-z0-9]{4,12})[\\s`.。]*$")

// take removes every code from m. If m confirms with the right one, About then says what
// it confirms. With a wrong one About stays empty, and the runtime refuses it.
func (c *codes) take(m *turn.Message) {
	m.Material = c.issued.hide(m.Material)
	parts := confirmation.FindStringSubmatch(m.Text)
	if parts == nil || !looksLikeCode(parts[3]) {
		m.Text = c.issued.hide(m.Text)
		return
	}
	isCommand, publishes, code := parts[1] != "", parts[2] != "", parts[3]
	c.mu.Lock()
	defer c.mu.Unlock()
	latest := c.plan
	if m.Text = "confirm test"; publishes {
		m.Text, latest = "/publish", c.preview
	}
	if !isCommand && strings.EqualFold(code, latest.code) {
		m.About = latest.about
	}
}

// looksLikeCode tells a code, even a mistyped one, from the last word of "publish docs".
func looksLikeCode(word string) bool {
	return strings.ContainsAny(word, "0123456789") || word == strings.ToUpper(word)
}
