// Package consent decides what an owner has agreed to. It is pure: it does no
// I/O and reads no clock.
package consent

import (
	"regexp"
	"strings"

	"amux/skills"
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
	courtesy = `hi|hey|hello|ok|okay|yes|yeah|yep|yup|sure( thing)?|please|pls|plz|cheers|thx|ty|` +
		`(many )?thanks|thank you|(thanks|thank you) (a lot|(so|very) much)|` +
		`((that|this|it)('s| is) )?(great|good|nice|perfect|fine|cool|excellent|awesome)|` +
		`(great|good|nice) (work|job)|well done|alright|all right|all good|` +
		`lgtm|sgtm|\+1|(that |this |it )?(looks|sounds) (good|great|fine|right)( to me)?|` +
		`go ahead|(right )?now|right away|just|kindly|let'?s|let us|for me|as is|confirm(ed)?|` +
		`你好|好[的嘞滴哒]?|ok的|收到|嗯|没有?问题了?|(看起来|看着)?(不错|没问题|很好|挺好)的?|请|麻烦你?|帮我|帮忙|谢谢你?|多谢|感谢|辛苦了?|` +
		`就这样|现在|直接|立即|立刻|马上|即可|就行|吧|啦|咯|哈|呀|啊|哦|我?(确认|确定|同意)(无误)?`
	// After the core phrase these would make a question of it, a report, or half a sentence.
	opening = `(go ahead|confirm|approve) and|好了|行|可以了?|是的|对|那|就|确认并|把(它|这个)`

	// theTarget stands for the shown preview's ref. Nobody can type it, as text is folded to lower case.
	theTarget = `REF`

	theChange = ` (` + theTarget + `|it|this|that|them|this one|` +
		`(the|this|that|these) (changes?|edits?|diff|patch|preview|update|(new )?version))`
	thisChange = `(这个|这次|这些|本次|此|该)?(修改|改动|版本|变更)`
	publishing = `(you can |you may |ready to |good to |ok to )?(publish(` + theChange + `)?|ship` + theChange + `)( then)?|` +
		`((i )?(confirm|approve)|approved for|(proceed|go ahead) with)( the)? (publication|publishing|to publish)|` +
		`(publication|publish) (confirmed|approved)|` +
		`发布(一?下|它|这个| ?` + theTarget + `|` + thisChange + `)?|可以发布了|发吧|上线`
	approving = `(i )?approve(` + theChange + `)?|approved|apply` + theChange + `|批准|应用` + thisChange
	testPlan  = `(i )?(confirm|approve)( the| this| that)? (tests?|testing|test plan|plan|evaluation)|` +
		`(the )?(tests?|test plan|plan) (confirmed|approved)|` +
		`(确认|确定|同意|批准)(进行|执行|开始)?(测试|评估|评测)(计划|方案)?`
)

var answers = []struct {
	answer  Answer
	pattern func() *regexp.Regexp
}{
	{Publish, wholly(publishing, approving)},
	{Approve, wholly(approving, approving)},
	{Test, wholly(testPlan, testPlan)},
}

// wholly matches words that hold a core phrase, and otherwise only courtesies,
// more core phrases and companions.
func wholly(core, companions string) func() *regexp.Regexp {
	rest := courtesy + `|` + core + `|` + companions
	return lazily(`^(?:(?:` + opening + `|` + rest + `) ?)*(?:` + core + `)(?: ?(?:` + rest + `))*$`)
}

// maxAnswer is longer than any plain answer, in bytes.
const maxAnswer = 512

// Classify reads a message as an answer. It may name target, if that is set, as what is to be published.
func Classify(text string, target skills.Ref) Answer {
	text = strings.TrimSpace(text)
	if len(text) > maxAnswer {
		return Other
	}
	text = strings.TrimSpace(bold.ReplaceAllString(normalize(text), " $1 "))
	if strings.HasPrefix(text, "~") { // struck through
		return Other
	}
	text = anyRef.ReplaceAllStringFunc(text, func(named string) string {
		if named == fold(target.String()) {
			return theTarget
		}
		return named
	})
	text = strings.Join(strings.FieldsFunc(text, isSeparator), " ")
	for _, known := range answers {
		if known.pattern().MatchString(text) {
			return known.answer
		}
	}
	return Other
}

var anyRef = regexp.MustCompile(ref)
