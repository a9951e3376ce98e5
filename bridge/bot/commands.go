package bot

import (
	"regexp"
	"slices"
	"strings"

	"amux/bridge"
)

var (
	// firstWord ends at any space. Slack's editor writes no-break ones.
	firstWord = regexp.MustCompile(`^[^\s\pZ]*`)
	// slashWord matches a word that begins with a slash, and what comes before it. The word may be a path.
	slashWord = regexp.MustCompile(`(^|[\s(“"：，；。、（])/[a-z][\w/-]*`)
)

// withSlash writes a command that begins with the platform's CommandMark as the router knows it.
// Anything else that begins with the mark, such as !important, stays as it is.
func (b *Bot) withSlash(text string) string {
	rest, marked := strings.CutPrefix(text, b.traits.CommandMark)
	if b.traits.CommandMark != "" && marked && b.isCommand(strings.ToLower(firstWord.FindString(rest))) {
		return "/" + rest
	}
	return text
}

// withMarks rewrites the commands in amux's own words as people can type them here.
// It leaves alone the events that hold a model's text, or the library's.
func (b *Bot) withMarks(e bridge.Event) bridge.Event {
	if b.traits.CommandMark == "" {
		return e
	}
	mark := func(found string) string {
		if before, name, _ := strings.Cut(found, "/"); b.isCommand(name) {
			return before + b.traits.CommandMark + name
		}
		return found
	}
	if _, isExcerpt := e.Post.(bridge.Excerpt); !isExcerpt && e.Type() != bridge.Reply && e.Type() != bridge.Report {
		e.Text = slashWord.ReplaceAllStringFunc(e.Text, mark)
	}
	e.Footer = slashWord.ReplaceAllStringFunc(e.Footer, mark)
	return e
}

func (b *Bot) isCommand(name string) bool { return slices.Contains(b.router.Commands(), "/"+name) }
