package feishu

import (
	"net/url"
	"regexp"
	"strings"
)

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
