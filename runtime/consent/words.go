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
	"別", "别", "無", "无", "後", "后", "兩", "两", "讓", "让", "並", "并", "暫", "暂", "剛", "刚", "錯", "错", "準", "准", "’", "'",
)

// fold gives each word one spelling, whatever its case, width or script.
func fold(text string) string { return simplified.Replace(strings.ToLower(norm.NFKC.String(text))) }

// Chinese puts no space after a name, so a mention ends before a word that
// could reverse or put off what follows it.
var mention = regexp.MustCompile(`(^|[^a-z0-9])@(?:[a-z0-9_.-]+|[^\s\pP不别勿莫否没暂等先再后如]+):?`)

func dropMentions(text string) string { return mention.ReplaceAllString(text, "$1 ") }

// ignored reports whether r is a space, an emoji, or punctuation that closes a phrase.
func ignored(r rune) bool {
	const (
		closing     = ",.!;:~-–—。、"
		emojiGlue   = "\u200d\ufe0e\ufe0f"
		doubtOrVeto = "❓❔🤔🤷❌❎✖✗✘☒🚫⛔🛑⏸⏹👎🙅✋❛❜❝❞"
	)
	if unicode.In(r, unicode.So, unicode.Sk) {
		return r > unicode.MaxASCII && !strings.ContainsRune(doubtOrVeto, r)
	}
	return unicode.IsSpace(r) || strings.ContainsRune(closing+emojiGlue, r)
}

// lazily compiles a large pattern at its first use. Most amux processes, such
// as each built-in agent, never need it.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
