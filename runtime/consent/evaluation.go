package consent

import (
	"regexp"
	"slices"
	"strings"
)

// A request to evaluate is a clause that begins with such a verb, after nothing
// but courtesies, and has the change as its object. "Make it check test
// coverage" and "don't test it" begin otherwise; "test coverage matters" has
// another object.
const (
	leadIn = `(?:(?:hi|hey|ok|okay|yes|sure|great|good|thanks|please|pls|kindly|` +
		`now|first|also|just|so|next|finally|afterwards|quickly|blindly|maybe|` +
		`let's|let us|go ahead|help me|try to|is it possible to|` +
		`(?:can|could|would|will) (?:you|we)|(?:we|you) (?:should|need to)|` +
		`i(?: want|'d like| would like| need)(?: you)? to|before (?:publishing|we publish|you publish|i publish)(?: it)?) )*`
	verb = `(?:(?:re-?)?(?:evaluate|eval|test|verify|validate|compare|benchmark|a/?b[ -]test)|` +
		`(?:mind|try) (?:evaluating|testing|verifying|comparing))`
	noun = `(?:(?:an?|the|another|some|a few) )?(?:(?:quick|blind|new|side-by-side|a/?b) )*` +
		`(?:evaluations?|evals?|comparison|a/?b(?: test)?)`

	ref     = `(?:local|builtin)/[\pL\pN-]+`
	pronoun = `(?:it|this|that|them|these|both|the two|a/b|again|what you (?:just )?(?:changed|did|wrote))`
	article = `(?:(?:all (?:of )?)?(?:the|this|that|these|those|my|your|our|both|its) )`
	expert  = `(?:prompts?|experts?|reviewers?|profiles?|skills?|fork|` + ref + `)`
	changed = `(?:(?:latest|last|proposed|new|two|` + expert +
		`) )?(?:changes?|edits?|diff|patch|preview|candidate|modifications?|revision|update|versions?|draft)`
	version  = `(?:old|new|current|published|previous|original|updated|revised|edited|changed|modified|before|after|baseline)`
	versions = version + `(?: (?:ones?|versions?|behaviou?r|` + expert + `))?`
	named    = `(?:` + article + `?(?:` + changed + `|` + versions + `|` + ref + `)|` + article + expert + `)`
	object   = `(?:` + pronoun + `|` + named + `)(?: out)?`
	// Any other next word could make the object something else, as in "the update logic".
	trailer = `(?: (?:\(|(?:on|with|without|against|to|vs|versus|using|for|in|by|` +
		`so|before|above|first|again|once|one more|twice|now|please|blind|\pL+ly|` +
		`side by side|too|works?|(?:that )?(?:you|we|i)(?:'ve)?)\b).*)?`

	english = leadIn + `(?:` +
		verb + `(?: ` + object + trailer + `| (?:that|whether|if) ` + object +
		` (?:is|are|does|still|really|actually|works?|helps?|improves?)\b.*| please| first| now)?|` +
		`(?:check|see) (?:whether|if) ` + named + ` (?:is|does|works) (?:really |any )?better.*|` +
		`how (?:does|do) ` + object + ` compare\b.*|` +
		`(?:run|do|start|perform|give me|show me|i(?: want|'d like| would like| need)) ` + noun +
		`(?: (?:of|between) ` + object + `)?` + trailer + `|` +
		`run (?:an?|some|a few) (?:quick )?tests?(?: (?:on|of|for) ` + object + trailer + `)?|evaluation please)`
)

// Chinese sets no word apart, so here too the whole clause has to be in the vocabulary.
const (
	chineseLeadIn = `(?:请你?|麻烦你?|帮我|帮忙|给我|替我|你|我们|咱们|好的?|那|就|先|再|现在|重新|顺便|最后|能不能|能否|可以|可不可以|我?想要?(?:看看?)?|我要|需要|快速|简单|` +
		`发布之?前|改[完好](?:之?后|以后)?|[用拿找][^不别]{1,30}|[对把给将和与跟]?` + chineseObject + `|做|跑|来|进行|一?个|一下|一次|一轮|一遍| )*`
	chineseVerb = `(?:(?:a/?b|盲) ?)?(?:评估|评测|测评|测试|验证|对比|比较|测|a/b|evaluate|eval|test|verify|compare)(?:测试|评估)?`
	briefly     = ` ?(?:一?下|一遍|一轮|一次|一?测|看看|试试)`

	chineseWhich = `这两?个|这次|这些|这|此次|本次|此|该|刚才|刚刚|上面|你|我|当前|现在|最新|新|旧|老|原来|之前|线上|已发布|两个|候选|[前后的和与跟]| `
	chineseThing = `修改|改动|变更|更改|调整|补丁|diff|版本?|新旧|新老|前后|效果|它|这个|原来的|之前的|专家|提示词|prompt|reviewer|skill|` +
		`(?:local|builtin)/[a-z0-9-]+`
	chineseObject = `(?:` + chineseWhich + `)*(?:` + chineseThing + `)(?:` + chineseWhich + `|` + chineseThing + `|结果|表现|差异|区别)*`
	chineseAim    = `(?:是否|是不是|有没有|能不能|能否|会不会|好不好|对不对|行不行|怎么样|如何|哪个|看|再).*`

	chinese = chineseLeadIn + chineseVerb +
		`(?:(?:` + briefly + `)?(?:` + chineseObject + `(?:` + chineseAim + `)?)?|` + briefly + chineseAim + `)` +
		`(?:吧|吗|嘛|呗|好吗|好么|行吗|再发布|再说)?`
)

var (
	evaluationRequest = lazily(`^(?:` + english + `|` + chinese + `)$`)

	// What is quoted, or follows a colon, is material for the expert.
	material = regexp.MustCompile(code.String() + "|\"[^\"]*\"|“[^”]*”|「[^」]*」|(?:^| )'[^']*'|(?m:^>.*)|:.*(?:\n *[-*0-9].*)*")

	sentenceEnd = regexp.MustCompile(`[.!?;](?:\s|$)|[。!?;\n]`)
	turnOfTopic = regexp.MustCompile(`\b(?:then|after that)\b|然后|接着`)
	phraseEnd   = regexp.MustCompile(`,|\bbut\b|但是?|不过`)
	clauseEnd   = regexp.MustCompile(`、|\band\b|\s[-–—]+\s|并且?`)

	// Past one of these, the rest of a list of actions is the expert's, or is not wanted.
	governing = regexp.MustCompile(`\b(?:(?:tell|ask|teach|remind|instruct|require)\b.*\bto|(?:have|let) it|` +
		`(?:that|which|who) (?:can|will)|should|must|always|whenever)\b|` +
		`\b(?:don't|do not|never|no need to) (?:evaluate|test|verify|compare) *$|要求它|告诉它|应该|必须|总是|每次`)
	// These govern only to the end of their phrase.
	negating = regexp.MustCompile(`\b(?:don't|do not|never|no need|without|i'll|i will)\b|不要|不用|不必|无需|别`)
	// A request is for now, and for the agent.
	deferring = regexp.MustCompile(`\b(?:later|tomorrow|only (?:if|when)|myself|ourselves)\b`)
)

// maxRequest is how much of each end of a long message is searched, in bytes.
const maxRequest = 4 << 10

// requestsEvaluation reports whether a message asks to evaluate, test, verify or compare the change.
// A message with any emoji but an approving one does not count, since that could take the request back.
func requestsEvaluation(text string) bool {
	if len(text) > 2*maxRequest {
		text = text[:maxRequest] + "…" + text[len(text)-maxRequest:]
	}
	text = material.ReplaceAllString(normalize(text), " … ")
	return !strings.ContainsFunc(text, isSymbol) && slices.ContainsFunc(sentenceEnd.Split(text, -1), func(sentence string) bool {
		return slices.ContainsFunc(turnOfTopic.Split(sentence, -1), asks)
	})
}

func asks(topic string) bool {
	for _, phrase := range phraseEnd.Split(topic, -1) {
		for _, clause := range clauseEnd.Split(phrase, -1) {
			words := strings.Join(strings.FieldsFunc(clause, func(r rune) bool { return r != '-' && isSeparator(r) }), " ")
			if evaluationRequest().MatchString(strings.TrimSuffix(words, " …")) && !deferring.MatchString(clause) {
				return true
			}
			if governing.MatchString(clause) {
				return false
			}
			if negating.MatchString(clause) {
				break
			}
		}
	}
	return false
}
