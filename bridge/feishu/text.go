package feishu

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A mention is what a placeholder in a message's text stands for.
type mention struct {
	Key, Name string
	ID        person
}

// is reports whether m mentions this open_id. Names do not count: people choose their own.
func (m mention) is(openID string) bool { return openID != "" && m.ID.OpenID == openID }

// placeholders are the ways a text can write m. A post may use the id instead of the key.
func (m mention) placeholders() []string {
	return slices.DeleteFunc([]string{m.Key, "@_" + m.ID.OpenID}, func(p string) bool { return len(p) <= len("@_") })
}

// anyMention matches a mention in a text, even one that the event does not list, such as @_all.
var anyMention = regexp.MustCompile(`@_(?:user_\d+)?|<at\s`)

// mentionsOthers reports whether a message mentions anyone but the bot, whose open_id is self.
func mentionsOthers(text string, mentions []mention, self string) bool {
	var own []string
	for _, m := range mentions {
		if !m.is(self) {
			return true
		}
		own = append(own, m.Key)
		text = strings.ReplaceAll(text, "@_"+self, "")
	}
	return slices.ContainsFunc(anyMention.FindAllString(text, -1), func(p string) bool { return !slices.Contains(own, p) })
}

// ownWords is a message's text without its mentions of the bot, and with everyone else's name.
func ownWords(text string, mentions []mention, self string) string {
	return replaceMentions(text, mentions, func(m mention) string {
		if m.is(self) {
			return ""
		}
		return "@" + m.Name
	})
}

func replaceMentions(text string, mentions []mention, with func(mention) string) string {
	mentions = append([]mention{{Key: "@_all", Name: "all"}}, mentions...)
	// Longest first, so that @_user_1 does not match the start of @_user_10.
	slices.SortStableFunc(mentions, func(a, b mention) int { return cmp.Compare(len(b.Key), len(a.Key)) })
	var pairs []string
	for _, m := range mentions {
		for _, placeholder := range m.placeholders() {
			pairs = append(pairs, placeholder, with(m))
		}
	}
	return strings.TrimSpace(strings.NewReplacer(pairs...).Replace(text))
}

var (
	markdownLink = regexp.MustCompile(`\[([^\s\[\]]+)\]\(((?:[^\s()]|\([^\s()]*\))+)\)`)
	addedScheme  = regexp.MustCompile(`^(?i:https?://|mailto:|tel:)`)
)

// withoutAutolinks gives back what was typed. Feishu's clients make a link of anything that looks
// like an address, so wiki.example.com arrives as [wiki.example.com](http://wiki.example.com).
// A link that leads elsewhere than its text says is the sender's own, and stays.
func withoutAutolinks(text string) string {
	parts := strings.Split(text, "```")
	for outsideCode := 0; outsideCode < len(parts); outsideCode += 2 {
		parts[outsideCode] = markdownLink.ReplaceAllStringFunc(parts[outsideCode], func(link string) string {
			if match := markdownLink.FindStringSubmatch(link); strings.EqualFold(bareAddress(match[1]), bareAddress(match[2])) {
				return match[1]
			}
			return link
		})
	}
	return strings.Join(parts, "```")
}

// bareAddress removes what a client adds to an address when it makes a link of it.
func bareAddress(address string) string {
	if unescaped, err := url.PathUnescape(address); err == nil {
		address = unescaped
	}
	return strings.TrimSuffix(addedScheme.ReplaceAllString(address, ""), "/")
}
