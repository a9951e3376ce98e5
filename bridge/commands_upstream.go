package bridge

import (
	"context"
	"regexp"
	"strings"

	"amux/gitops"
	"amux/runtime/approval"
	"amux/runtime/change"
)

// preferArgument is how /help shows the option that settles a conflict.
const preferArgument = "[--prefer mine|theirs]"

// preferOption allows for the dash that a phone or an input method makes of two hyphens.
var preferOption = regexp.MustCompile(`(?i)(?:^|\s)(?:--|[—–]+)prefer\b[\s=]*(\S*)`)

// cutPreference takes --prefer from anywhere among a command's arguments, and leaves the one word that remains as the first.
func (c *call) cutPreference() (gitops.Preference, error) {
	line := strings.Join(c.arguments, " ")
	match := preferOption.FindStringSubmatch(line)
	word, extra := firstWord(preferOption.ReplaceAllString(line, " "))
	if c.arguments[0] = word; extra != "" || match != nil && match[1] == "" {
		return "", c.usageError()
	} else if match == nil {
		return "", nil
	}
	prefer, err := gitops.ParsePreference(match[1])
	if err != nil {
		return "", c.usageError()
	}
	return prefer, nil
}

func runUpstream(ctx context.Context, c *call) error {
	if err := c.turn.Caller().Authorize(); err != nil {
		return err
	}
	prefer, err := c.cutPreference()
	switch {
	case err != nil:
		return err
	case c.arguments[0] == "" && prefer != "":
		return c.usageError()
	case c.arguments[0] == "":
		return listUpstream(ctx, c)
	}
	item, err := c.item(ctx, false)
	if err != nil {
		return err
	}
	return c.turn.Preview(ctx, change.MergeUpstream(item, prefer, false))
}

func listUpstream(ctx context.Context, c *call) error {
	var rows []change.UpstreamStatus
	err := c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) (err error) {
		rows, err = c.router.runtime.Pipeline.Upstream(ctx, owner.Caller(), false)
		return err
	})
	if err != nil {
		return err
	} else if len(rows) == 0 {
		return c.notice(ctx, c.NoUpstream())
	}
	var body strings.Builder
	for _, row := range rows {
		body.WriteString(c.Upstream(row) + "\n")
	}
	title := c.Pick("What came from a source. /upstream NAME previews merging one that is behind:",
		"以下内容来自上游。发送 /upstream 名称 可预览合并上游的更新：")
	_, err = c.show(ctx, Excerpt{Title: title, Body: body.String(), File: "upstream.txt"}.event(c.Language))
	return err
}

// NoUpstream is what stands in for an empty list of what came from a source.
func (l Language) NoUpstream() string {
	return l.Pick("Nothing here was imported, or forked from a builtin expert.", "这里没有导入的内容，也没有从内置专家派生的专家。")
}

// Upstream words how an expert or a Skill stands to its source, as one line.
func (l Language) Upstream(row change.UpstreamStatus) string {
	return l.Pick("%s (%s): %s", "%s（%s）：%s", row.Name, row.Source, l.UpstreamState(row))
}

// UpstreamState is that line without the name and the source.
func (l Language) UpstreamState(row change.UpstreamStatus) string {
	switch {
	case row.Error != "":
		return l.Pick("not known: %s", "无法得知：%s", strings.Join(strings.Fields(row.Error), " "))
	case row.BaseUnknown && row.Behind:
		return l.Pick("differs, and history does not tell which side changed", "与来源不同，但历史记录无法说明是哪一方的改动")
	case row.Behind && row.Edited:
		return l.Pick("behind, and edited here", "来源有更新，本地也有修改")
	case row.Behind:
		return l.Pick("behind", "来源有更新")
	case row.Edited:
		return l.Pick("up to date, and edited here", "已是最新，本地有修改")
	}
	return l.Pick("up to date", "已是最新")
}
