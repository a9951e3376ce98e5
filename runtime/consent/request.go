package consent

import (
	"regexp"
	"strings"
)

// A request to evaluate is a clause that begins with such a verb, after nothing
// but courtesies, and has the change as its object. "Make it check test
// coverage" and "don't test it" begin otherwise; "test coverage matters" has
// another object.
const (
	leadIn = `(?:(?:ok|okay|yes|sure|great|good|thanks|please|pls|kindly|now|first|also|just|so|but|next|finally|afterwards|quickly|blindly|` +
		`let's|let us|go ahead|(?:can|could|would|will) (?:you|we)|i(?: want|'d like| would like| need)(?: you)? to|` +
		`before (?:publishing|we publish|you publish|i publish)(?: it)?) )*`
	verb     = `(?:re-?)?(?:evaluate|eval|test|verify|validate|compare|benchmark|a/?b[ -]test)`
	noun     = `(?:(?:quick|blind|new|side-by-side) )*(?:(?:a/?b )?(?:evaluation|eval|comparison)|a/?b(?: test)?)`
	pronoun  = `(?:it|this|that|them|these|both|the two|a/b|again|(?:local|builtin)/[\pL\pN-]+)`
	article  = `(?:(?:the|this|that|these|those|my|your|our|both|its) )?`
	changed  = `(?:(?:latest|last|proposed|new|two) )?(?:changes?|edits?|diff|patch|preview|candidate|modifications?|revision|update|versions?|draft)`
	version  = `(?:old|new|current|published|previous|original|updated|revised|edited|changed|before|after|baseline)`
	versions = version + `(?: (?:one|versions?|prompts?|experts?|reviewers?|profiles?|behaviou?r))?`
	object   = `(?:` + pronoun + `|` + article + `(?:` + changed + `|` + versions + `))(?: out)?`
	trailer  = `(?: (?:on|with|against|to|vs|versus|using|for|in|by|before|first|again|now|please|blind|blindly|twice|side by side|too|works?)(?: .*)?)?`

	chineseLeadIn = `(?:请你?|麻烦你?|帮我|帮忙|给我|替我|你|我们|咱们|好的?|那|就|先|再|现在|重新|顺便|最后|能不能|能否|可以|可不可以|我?想要?|我要|快速|简单|` +
		`发布之?前|改[完好](?:之?后|以后)?|(?:用|拿|找).{1,30}?|[对把给将]` + chineseObject + `|做|跑|来|进行|一?个|一下|一次|一轮|一遍| )*`
	chineseVerb   = `(?:(?:a/?b|盲) ?)?(?:评估|評估|评测|测评|测试|測試|验证|驗證|对比|對比|比较|比較|测|a/b)(?:测试|评估)?(?:一下|下|一遍|一轮|一次|一测|测|看看|试试)?`
	chineseObject = `(?:这个|这次|这些|这版|此次|本次|该|刚才的?|上面的?|你的|我的|这)?` +
		`(?:修改|改动|改動|变更|更改|补丁|diff|新的?版本?|新旧|新舊|新老|旧版本?|两个版本|前后|候选版本|效果|它|这个|(?:local|builtin)/[a-z0-9-]+)`
)

var (
	request = regexp.MustCompile(`^(?:` +
		leadIn + `(?:` + verb + `(?: ` + object + trailer + `| please| first| now)?|(?:run|do|start|perform) (?:an?|the|another) ` + noun + `(?: of ` + object + `)?` + trailer + `)|` +
		chineseLeadIn + chineseVerb + ` ?(?:` + chineseObject + `.{0,30})?(?:吧|吗|嘛|呗|好吗|好么|行吗|再发布|看看)?` +
		`)$`)

	// What is quoted, or follows a colon, is material for the expert.
	material = regexp.MustCompile("(?s:```.*?(?:```|$))|`[^`]*`|\"[^\"]*\"|“[^”]*”|「[^」]*」|(?:^| )'[^']*'|(?m:^>.*)|:.*(?:\n *[-*0-9].*)*")

	sentenceEnd = regexp.MustCompile(`[.!?;](?:\s|$)|[。!?;\n]`)
	turnOfTopic = regexp.MustCompile(`\bthen\b|\bafter that\b|然后|接着`)
	clauseEnd   = regexp.MustCompile(`[,、]|\band\b|\s[-–—]+\s|并且?`)
	// Past one of these, the rest of a list of actions is the expert's, or is not wanted.
	governing = regexp.MustCompile(`\b(?:(?:tell|ask|teach|remind|instruct|require)\b.*\bto|should|must|always|whenever)\b|` +
		`要求它|告诉它|应该|必须|总是|每次`)
	negating = regexp.MustCompile(`\b(?:don't|do not|never|no need|without)\b|不要|不用|不必|无需|别`)
)

// maxRequest is how much of each end of a long message is searched, in bytes.
const maxRequest = 4 << 10

// Requests reports whether a message asks to evaluate, test, verify or compare the change.
func Requests(text string) bool {
	if len(text) > 2*maxRequest {
		text = text[:maxRequest] + "…" + text[len(text)-maxRequest:]
	}
	text = mention.ReplaceAllString(material.ReplaceAllString(fold(text), " … "), " ")
	for _, sentence := range sentenceEnd.Split(text, -1) {
		for _, topic := range turnOfTopic.Split(sentence, -1) {
			if asks(topic) {
				return true
			}
		}
	}
	return false
}

func asks(topic string) bool {
	for phrase := range strings.SplitSeq(topic, ",") {
		for _, clause := range clauseEnd.Split(phrase, -1) {
			words := strings.Join(strings.FieldsFunc(clause, func(r rune) bool { return r != '-' && ignored(r) }), " ")
			if request.MatchString(strings.TrimSuffix(words, " …")) {
				return true
			} else if governing.MatchString(clause) {
				return false
			} else if negating.MatchString(clause) {
				break
			}
		}
	}
	return false
}
