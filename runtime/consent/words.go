package consent

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// simplified covers the traditional characters of this package's vocabulary.
var simplified = strings.NewReplacer(
	"發", "发", "佈", "布", "確", "确", "認", "认", "測", "测", "試", "试", "評", "评", "對", "对", "驗", "验", "證", "证", "較", "较",
	"動", "动", "變", "变", "舊", "旧", "這", "这", "個", "个", "請", "请", "謝", "谢", "沒", "没", "問", "问", "題", "题", "幫", "帮",
	"應", "应", "該", "该", "計", "计", "劃", "划", "畫", "划", "執", "执", "開", "开", "進", "进", "現", "现", "煩", "烦", "嗎", "吗",
	"別", "别", "無", "无", "後", "后", "兩", "两", "讓", "让", "並", "并", "暫", "暂",
	"剛", "刚", "錯", "错", "準", "准", "線", "线", "樣", "样", "’", "'",
)

// fold gives each word one spelling, whatever its case, width or script.
func fold(text string) string { return simplified.Replace(strings.ToLower(norm.NFKC.String(text))) }

// A mention is an at sign that is not inside an address. Its name is captured if it is ASCII.
var mention = regexp.MustCompile(`(^|[^a-z0-9])@(?:([a-z0-9_]+(?:[.-][a-z0-9_]+)*):?|[^\s\pP])`)

// ownName is how the bot is mentioned in a chat that has no mentions of its own.
const ownName = "amux"

// dropOwnMention removes the bot's mentions from folded text, and leaves all others.
func dropOwnMention(text string) string {
	return mention.ReplaceAllStringFunc(text, func(found string) string {
		if parts := mention.FindStringSubmatch(found); parts[2] == ownName {
			return parts[1] + " "
		}
		return found
	})
}

var code = regexp.MustCompile("(?s:```.*?(?:```|$))|`[^`]*`")

// mentionsOthers reports whether text, outside its code, mentions anyone but the bot.
func mentionsOthers(text string) bool {
	return strings.ContainsAny(text, "@＠﹫") && mention.MatchString(dropOwnMention(code.ReplaceAllString(fold(text), " ")))
}

// Only symbols that can mean nothing but approval are listed. Any other could be
// a doubt, a veto or a condition. Chats send their own emoji by name.
const (
	approvingEmoji = `👍👌✅✔☑🆗🚀🎉🙏👏💯🔥💪✨❤🙂😊😀😄`
	approvingNames = `(?:ok|yes|\+1|lgtm|like|thumbsup|smile|done|checkmark|thanks|applause|` +
		`clap|heart|fingerheart|muscle|fire|party|tada|rocket|shipit|` +
		`赞|强|微笑|完成|感谢|鼓掌|爱心|比心|加油|撒花)`
	// slackNames are Slack's names for the rest of approvingEmoji.
	slackNames = `ok_hand|white_check_mark|heavy_check_mark|ballot_box_with_check|pray|100|sparkles|` +
		`slightly_smiling_face|blush|grinning`
	emojiVariants = `\x{1F3FB}-\x{1F3FF}\x{FE0E}\x{FE0F}` // skin tones and presentation
)

var approval = regexp.MustCompile(`[` + approvingEmoji + `][` + emojiVariants + `]*|\[` + approvingNames + `\]|:(?:` +
	approvingNames + `|` + slackNames + `):(?::skin-tone-[2-6]:)?|:-?\)`)

// bold matches Slack's bold text. Its other styles can mean a quotation or a retraction, so they stay.
var bold = regexp.MustCompile(`\*([^*\n]+)\*`)

// normalize folds text, and removes the bot's mentions and approving emoji.
func normalize(text string) string {
	return dropOwnMention(approval.ReplaceAllString(fold(text), " "))
}

// isSymbol reports whether r is an emoji or a similar sign.
func isSymbol(r rune) bool { return r > unicode.MaxASCII && unicode.In(r, unicode.So, unicode.Sk) }

// isSeparator reports whether r is a space, or punctuation that closes a phrase.
func isSeparator(r rune) bool {
	return unicode.IsSpace(r) || strings.ContainsRune(",.!;:~-–—。、", r)
}

// lazily compiles a large pattern at its first use. Most amux processes, such
// as each built-in agent, never need it.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
