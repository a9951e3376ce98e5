package bridge

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"amux/runtime/approval"
	"amux/runtime/experts"
	"amux/skills"
	"amux/skills/bom"
)

func readCommands() commandGroup {
	return commandGroup{wording{"Read the library", "查看专家库"}, []command{
		{
			name: "/skills", run: runSkills, openTo: anyone,
			help: wording{"list the Skills, and the experts that use each", "列出所有 Skill 及使用它们的专家"},
		},
		{
			name: "/show", arguments: []string{"REF", "[N] [PATH]"}, run: runShow,
			help: wording{
				"show an expert or skills/NAME, or one of its files; now, or at revision N",
				"查看专家、skills/NAME 或其中某个文件，可指定第 N 版",
			},
		},
		{
			name: "/diff", arguments: []string{"[REF]", "[N [M]]"}, run: runDiff,
			help: wording{
				"show the preview again; or what revision N (default: the last) changed, or N to M",
				"重新显示预览；或查看第 N 版的改动（默认为最新一版），或第 N 版到第 M 版的差异",
			},
		},
		{
			name: "/search", arguments: []string{"TEXT"}, run: runSearch,
			help: wording{"find a text in the local experts, in any letter case", "在本地专家中查找一段文字，不区分大小写"},
		},
	}}
}

// event returns the Notice that shows x.
func (x Excerpt) event(l Language) Event {
	return Event{Language: l, Text: x.Title + "\n\n" + strings.TrimSuffix(x.Body, "\n"), Post: x}
}

func runSkills(ctx context.Context, c *call) error {
	listed, err := c.router.runtime.Catalog.Skills(ctx, c.turn.Caller())
	if err != nil {
		return err
	} else if len(listed) == 0 {
		return c.notice(ctx, c.NoSkills())
	}
	var body strings.Builder
	for _, skill := range listed {
		fmt.Fprintf(&body, "skills/%s %s\n  %s\n", skill.Name, c.UsersOf(skill), Brief(skill.Description))
	}
	title := c.Pick("Skills, and the experts that use each:", "Skill 及使用它们的专家：")
	_, err = c.show(ctx, Excerpt{Title: title, Body: body.String(), File: "skills.txt"}.event(c.Language))
	return err
}

// NoSkills is what stands in for an empty list of Skills.
func (l Language) NoSkills() string {
	return l.Pick("There are no Skills to list. An owner can ask the assistant for one, or run `amux import`.",
		"没有可列出的 Skill。所有者可以请助手新建一个，或运行 `amux import`。")
}

// UsersOf names the experts that use a Skill, in brackets.
func (l Language) UsersOf(skill experts.Skill) string {
	return cmp.Or(strings.TrimSpace(l.usersOf(skill.Experts)), l.Pick("(not in use)", "（未被使用）"))
}

// Brief cuts a description to one line of a list.
func Brief(description string) string {
	const longest = 100
	line := []rune(strings.Join(strings.Fields(description), " "))
	if len(line) > longest {
		return string(line[:longest-1]) + "…"
	}
	return string(line)
}

func runShow(ctx context.Context, c *call) error {
	which, file := firstWord(c.arguments[1])
	if !experts.NamesRevision(which) {
		which, file = "", c.arguments[1]
	}
	item, err := c.item(ctx, which != "")
	if err != nil {
		return err
	}
	source, err := c.router.runtime.Catalog.Show(ctx, c.turn.Caller(), item, which, file)
	if err != nil {
		return err
	}
	e, err := c.Source(source)
	if err == nil {
		_, err = c.show(ctx, e)
	}
	return err
}

// Source words some files of an expert or a Skill: the content of those that are wanted, and the names of the rest.
func (l Language) Source(source experts.Source) (Event, error) {
	var sections, others []string
	for _, file := range source.Files {
		if !file.Wanted {
			others = append(others, file.Path+"\n")
			continue
		}
		data, err := source.Read(file)
		if err != nil {
			return Event{}, err
		}
		text := strings.TrimSuffix(bom.Trim(string(data)), "\n") + "\n"
		if !skills.IsText(data) {
			text = l.Pick("This file is not text. It has %d bytes, and `amux export` writes it out.\n",
				"这不是文本文件，共 %d 字节，可用 `amux export` 导出。\n", len(data))
		}
		if len(source.Files) == 1 {
			title := l.Pick("%s at revision %s", "%s，版本 %s", file.Path, source.Revision.Short())
			return Excerpt{Title: title, Body: text, File: path.Base(file.Path)}.event(l), nil
		}
		sections = append(sections, "==> "+file.Path+" <==\n"+text)
	}
	if len(others) > 0 && len(sections) > 0 {
		sections = append(sections, l.Pick("==> Other files <==\n", "==> 其他文件 <==\n")+strings.Join(others, ""))
	} else if len(others) > 0 {
		sections = []string{strings.Join(others, "")}
	}
	title := l.Pick("%s at revision %s", "%s，版本 %s", source.Of, source.Revision.Short())
	return Excerpt{Title: title, Body: strings.Join(sections, "\n"), File: string(source.Of.Name()) + ".txt"}.event(l), nil
}

func runDiff(ctx context.Context, c *call) error {
	if c.arguments[0] == "" {
		return asOwner((*approval.Call).ShowAgain)(ctx, c)
	}
	item, err := c.item(ctx, true)
	if err != nil {
		return err
	}
	first, second := firstWord(c.arguments[1])
	difference, err := c.router.runtime.Catalog.Diff(ctx, c.turn.Caller(), item, first, second)
	if err == nil {
		_, err = c.show(ctx, c.Difference(difference))
	}
	return err
}

// Difference words the diff between two revisions of an expert or a Skill.
func (l Language) Difference(d experts.Difference) Event {
	title := l.Pick("%s from revision %s to %s", "%s，从版本 %s 到 %s", d.Of, d.From.Short(), d.To.Short())
	if d.From == "" {
		title = l.Pick("%s at its first revision, %s", "%s 的第一个版本 %s", d.Of, d.To.Short())
	}
	if d.Diff == "" {
		return Event{Language: l, Text: title + l.Pick(": no file differs.", "：没有文件变动。")}
	}
	return Excerpt{Title: title, Body: d.Diff, Diff: true, File: string(d.Of.Name()) + ".diff"}.event(l)
}

func runSearch(ctx context.Context, c *call) error {
	matches, err := c.router.runtime.Catalog.Search(ctx, c.turn.Caller(), c.arguments[0])
	if err == nil {
		_, err = c.show(ctx, c.Matches(matches))
	}
	return err
}

// Matches words the result of a search, file by file.
func (l Language) Matches(matches experts.Matches) Event {
	var body strings.Builder
	for i, match := range matches.Found {
		if i == 0 || match.Path != matches.Found[i-1].Path {
			fmt.Fprintf(&body, "%s%s\n", match.Path, l.usersOf(match.Experts))
		}
		fmt.Fprintf(&body, "  %d: %s\n", match.Line, strings.TrimSpace(match.Text))
	}
	title := l.Pick("%d lines hold that text.", "共有 %d 行包含这段文字。", len(matches.Found))
	switch {
	case len(matches.Found) == 0:
		return Event{Language: l, Text: l.Pick(
			"No line of the local experts holds that text. Letter case is ignored, and all else must match; try fewer words.",
			"本地专家中没有包含这段文字的行。搜索不区分大小写，其余须完全一致，可以减少字数再试。")}
	case matches.More:
		title = l.Pick("Too many lines hold that text, so these are only the first %d. To narrow the search, give a longer phrase.",
			"包含这段文字的行太多，这里只列出前 %d 行。请用更长的短语缩小范围。", len(matches.Found))
	case len(matches.Found) == 1:
		title = l.Pick("1 line holds that text.", "共有 1 行包含这段文字。")
	}
	return Excerpt{Title: title, Body: body.String(), File: "matches.txt"}.event(l)
}

func (l Language) usersOf(users []skills.Ref) string {
	const named = 5
	var names []string
	for _, expert := range users[:min(named, len(users))] {
		names = append(names, expert.String())
	}
	if more := len(users) - named; more > 0 {
		names = append(names, l.Pick("and %d more", "另有 %d 位", more))
	} else if len(names) == 0 {
		return ""
	}
	return " (" + strings.Join(names, ", ") + ")"
}
