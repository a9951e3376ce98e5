package acp

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"amux/bridge"
	"amux/bridge/visible"
)

// markdown lays out an event that has no Preview.
func markdown(e bridge.Event) string {
	switch x, ok := e.Post.(bridge.Excerpt); {
	case ok && x.Diff:
		return paragraphs(prose(x.Title), diffBlock(x.Body))
	case ok:
		return paragraphs(prose(x.Title), bridge.Fenced("", visible.Text(x.Body)))
	}
	return paragraphs(prose(e.Text), prose(e.Footer))
}

// changeMarkdown lays out an event's text and its diffs, the whole one last.
func changeMarkdown(e bridge.Event) string {
	p := e.Preview()
	if p.Since() == "" {
		return paragraphs(prose(e.Text), diffBlock(p.Diff))
	}
	since, whole := e.Language.DiffHeadings(*p)
	return paragraphs(prose(e.Text), prose(since), diffBlock(p.Since()), prose(whole), diffBlock(p.Diff))
}

// hunkBlock keeps the list of hunks from being run together as one paragraph.
func hunkBlock(e bridge.Event) string {
	list := e.Hunks()
	if list == "" {
		return ""
	}
	return bridge.Fenced("", visible.Text(list))
}

func paragraphs(parts ...string) (text string) {
	for _, part := range parts {
		if text != "" && part != "" {
			text += "\n\n"
		}
		text += part
	}
	return text
}

// markup matches whatever could make Markdown hide or alter text.
var markup = regexp.MustCompile("[<`*~\\\\$]|&#?\\w+;|\\][(:]|\\b_|_\\b")

// prose keeps amux's own words, which may quote anyone, from being read as Markdown. It never alters them.
func prose(text string) string {
	if text = strings.TrimRight(visible.Text(text), "\n"); markup.MatchString(text) {
		return bridge.Fenced("", text)
	}
	return strings.ReplaceAll(text, "\n", "  \n") // a single newline would be a space
}

// diffBlock is git's diff, with every invisible character spelled out.
func diffBlock(diff string) string {
	if diff == "" {
		return ""
	}
	return bridge.Fenced("diff", visible.Text(strings.ReplaceAll(diff, "\r", "<U+000D>")))
}

var fenceLine = regexp.MustCompile("(?m)^ {0,3}(?:(`{3,})([^`\n]*)|(~{3,})(.*))$")

// closingFence returns what ends the code block that text leaves open, if it leaves one.
func closingFence(text string) string {
	open := ""
	for _, parts := range fenceLine.FindAllStringSubmatch(text, -1) {
		if fence, info := parts[1]+parts[3], parts[2]+parts[4]; open == "" {
			open = fence
		} else if strings.HasPrefix(fence, open) && strings.TrimSpace(info) == "" {
			open = ""
		}
	}
	if open == "" {
		return ""
	}
	return "\n" + open
}

// withoutControls spells out what a client in a terminal would obey.
func withoutControls(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && !strings.ContainsRune("\t\r\n", r) {
			fmt.Fprintf(&out, "<%U>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
