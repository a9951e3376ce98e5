// Package consent decides what an owner has agreed to. It is pure: it does no
// I/O and reads no clock.
package consent

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// An Answer is what the whole of a message says to a preview or a plan.
type Answer int

// The answers.
const (
	Other   Answer = iota // anything that is not plainly one of the rest
	Publish               // "Confirm publication."
	Approve               // "apply it", which means Publish only if nothing else awaits an answer
	Test                  // "confirm test"
)

// The vocabulary of an answer. A message is one only if every word of it is
// here, so negations, questions, conditions and further requests need no list.
const (
	courtesy = `ok|okay|yes|yeah|yep|sure|please|pls|thanks|thank you|thx|many thanks|cheers|great|good|nice|perfect|` +
		`fine|cool|excellent|awesome|alright|all right|all good|lgtm|sgtm|(that |this |it )?(looks|sounds) (good|great|fine|right)( to me)?|` +
		`go ahead( and)?|now|just|kindly|let's|confirm(ed)?|` +
		`好|好的|好了|好啊|好嘞|行|可以|嗯|是的|对|没问题|没有问题|不错|很好|看起来不错|看起来没问题|请|麻烦|麻烦你|帮我|谢谢|谢谢你|多谢|感谢|辛苦|辛苦了|` +
		`那|就|就这样|现在|直接|立即|马上|吧|啦|哈|呀|啊|哦|我|确认|确定|同意`
	theChange  = `( it| this| that| them| (the|this|that|these) (changes?|diff|patch|preview|version))?`
	publishing = `(you can |you may |ready to |good to |ok to )?(publish` + theChange + `|ship (it|this))|` +
		`(i )?(confirm|approve)( the)? (publication|publishing|to publish)|(publication|publish) (confirmed|approved)|` +
		`(发布|發布|發佈)(一下|它|这个|这个(修改|改动|版本|变更)|修改|改动)?|可以发布了|確認(發布|發佈)`
	approving = `(i )?approve` + theChange + `|approved|apply (it|this|that|(the|this|that|these) (changes?|diff|patch))|批准|应用(修改|改动|这个修改)`
	testPlan  = `(i )?(confirm|approve)( the| this| that)? (tests?|testing|test plan|plan|evaluation)|(the )?(tests?|test plan|plan) (confirmed|approved)|` +
		`(确认|確認|确定|同意|批准)(进行|执行|开始)?(测试|測試|评估|评测)(计划|方案)?`
)

var answers = []struct {
	answer  Answer
	pattern *regexp.Regexp
}{
	{Publish, wholly(publishing, approving)},
	{Approve, wholly(approving, approving)},
	{Test, wholly(testPlan, testPlan)},
}

// wholly matches words that hold a core phrase, and otherwise only courtesies,
// more core phrases and companions.
func wholly(core, companions string) *regexp.Regexp {
	rest := `(?: ?(?:` + courtesy + `|` + core + `|` + companions + `) ?)*`
	return regexp.MustCompile(`^` + rest + ` ?(?:` + core + `) ?` + rest + `$`)
}

// maxAnswer is longer than any plain answer, in bytes.
const maxAnswer = 512

// Classify reads a message as an answer.
func Classify(text string) Answer {
	if text = strings.TrimSpace(text); len(text) > maxAnswer {
		return Other
	}
	text = words(text)
	for _, known := range answers {
		if known.pattern.MatchString(text) {
			return known.answer
		}
	}
	return Other
}

// A mention ends before a word that could reverse what follows it.
var mention = regexp.MustCompile(`(^|\s)@(?:[a-z0-9_.-]+|[^\s\pP不别勿莫否没暂等]+)`)

// words drops what an answer ignores: mentions, case, width, emoji and the
// punctuation that closes a phrase. Whatever else is there stays, and spoils it.
func words(text string) string {
	text = strings.TrimSpace(mention.ReplaceAllString(fold(text), " "))
	if strings.HasPrefix(text, "~") { // struck through
		return text
	}
	return strings.Join(strings.FieldsFunc(text, ignored), " ")
}

func fold(text string) string {
	return strings.ReplaceAll(strings.ToLower(norm.NFKC.String(text)), "’", "'")
}

func ignored(r rune) bool {
	const (
		closing     = ",.!;:~-–—。、"
		emojiGlue   = "\u200d\ufe0e\ufe0f"
		doubtOrVeto = "❓❔🤔❌❎✖✗✘🚫⛔🛑👎🙅✋"
	)
	if unicode.In(r, unicode.So, unicode.Sk) {
		return r > unicode.MaxASCII && !strings.ContainsRune(doubtOrVeto, r)
	}
	return unicode.IsSpace(r) || strings.ContainsRune(closing+emojiGlue, r)
}
