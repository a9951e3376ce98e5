package bridge

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"amux/runtime/experts"
	"amux/skills"
)

func settingsCommands() commandGroup {
	return commandGroup{wording{"Settings", "设置"}, []command{
		{
			name: "/settings", arguments: []string{"REF"}, needsExpert: true, run: onExpert(runSettings),
			help: wording{"show an expert's settings", "查看专家的设置"},
		},
		{
			name: "/set", arguments: []string{"REF", "KEY", "VALUE"}, needsExpert: true, run: onExpert(runSet),
			help: wording{"store a setting", "保存一项设置"},
		},
		{
			name: "/unset", arguments: []string{"REF", "KEY"}, needsExpert: true, run: onExpert(runUnset),
			help: wording{"go back to a setting's default", "恢复一项设置的默认值"},
		},
	}}
}

func runSettings(ctx context.Context, c *call, ref skills.Ref) error {
	settings, err := c.router.runtime.Settings.List(ctx, c.turn.Caller(), ref)
	if err != nil {
		return err
	} else if len(settings) == 0 {
		return c.notice(ctx, c.Pick("%s has no settings. They are declared in its profile.yaml.",
			"%s 没有设置项。设置项在其 profile.yaml 中声明。", ref))
	}
	var lines []string
	for _, setting := range settings {
		lines = append(lines, c.Setting(setting))
	}
	return c.notice(ctx, strings.Join(append(lines, "", c.Pick("/set %s KEY VALUE stores one.",
		"发送 /set %s KEY VALUE 进行设置。", ref)), "\n"))
}

// Setting words a setting and its value as one line.
func (l Language) Setting(s experts.Setting) string {
	var value string
	switch {
	case s.Stored:
		value = formatValue(s.Type, *s.Value)
	case s.Value != nil:
		value = formatValue(s.Type, *s.Value) + l.Pick(" (the default)", "（默认值）")
	case s.Required:
		value = l.Pick("not set, and required", "未设置，必填")
	default:
		value = l.Pick("not set", "未设置")
	}
	var allowed []string
	for _, option := range s.Enum {
		allowed = append(allowed, formatValue(s.Type, option))
	}
	if allowed == nil {
		allowed = []string{string(s.Type)}
	}
	return strings.TrimSpace(fmt.Sprintf("%s = %s [%s] %s", s.Key, value, strings.Join(allowed, ", "),
		strings.Join(strings.Fields(s.Description), " ")))
}

// formatValue writes a value as /set would read it.
func formatValue(kind skills.SettingType, value skills.Value) string {
	if kind == skills.StringSetting {
		return strconv.Quote(value.String())
	}
	return value.String()
}

func runSet(ctx context.Context, c *call, ref skills.Ref) error {
	key, value := c.arguments[1], c.arguments[2]
	if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
		value = unquoted
	}
	if err := c.router.runtime.Settings.Set(ctx, c.turn.Caller(), ref, key, value); err != nil {
		return err
	}
	return c.notice(ctx, c.Pick("Stored %s for %s. It applies from the next message.",
		"已保存 %[2]s 的 %[1]s，从下一条消息起生效。", key, ref))
}

func runUnset(ctx context.Context, c *call, ref skills.Ref) error {
	if err := c.router.runtime.Settings.Unset(ctx, c.turn.Caller(), ref, c.arguments[1]); err != nil {
		return err
	}
	return c.notice(ctx, c.Pick("No value is stored for %s of %s now.", "已清除 %[2]s 的 %[1]s。", c.arguments[1], ref))
}
