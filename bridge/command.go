package bridge

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"amux/gitops/refusal"
	"amux/runtime/hub"
	"amux/skills"
)

const stopCommand = "/stop"

// A command is a message that amux answers itself. The runtime checks who may use it.
type command struct {
	name string
	// arguments is its usage, where brackets mark what is optional. The last
	// argument takes the rest of the line.
	arguments        []string
	english, chinese string
	terminalOnly     bool
	run              func(*call, context.Context) error
}

func commands() []command {
	return []command{
		{name: "/help", english: "show this list", chinese: "显示本列表", run: (*call).help},
		{name: "/status", english: "say which expert, revision and model this Session runs", chinese: "查看本会话的专家、版本和模型", run: (*call).status},
		{name: "/experts", english: "list the experts", chinese: "列出所有专家", run: (*call).experts},
		{name: "/use", arguments: []string{"REF"}, english: "begin a Session with another expert", chinese: "换一位专家，开始新会话", run: (*call).use},
		{name: "/new", english: "begin a new Session with the same expert", chinese: "与当前专家开始新会话", run: (*call).renew},
		{
			name: "/restart", arguments: []string{"[--refresh-profile]"}, run: (*call).restart,
			english: "restart the agent and keep the conversation; the flag loads the latest revision", chinese: "重启 Agent 并保留对话；加上参数则载入最新版本",
		},
		{name: stopCommand, english: "stop the turn and its Tasks, and drop the messages that wait", chinese: "停止当前回合及其任务，并清空排队的消息", run: (*call).stop},
		{name: "/publish", english: "publish the preview that was last shown", chinese: "发布最近一次显示的预览", run: (*call).publish},
		{name: "/discard", english: "drop that preview", chinese: "放弃该预览", run: (*call).discard},
		{
			name: "/history", arguments: []string{"REF", "[N]"}, run: (*call).history,
			english: "list an expert's revisions, from number N down", chinese: "列出专家的历史版本，可从第 N 版往前看",
		},
		{
			name: "/restore", arguments: []string{"REF", "N-or-REVISION"}, run: (*call).restore,
			english: "preview going back to an earlier revision", chinese: "预览恢复到之前的版本",
		},
		{name: "/settings", arguments: []string{"REF"}, english: "show an expert's settings", chinese: "查看专家的设置", run: (*call).settings},
		{name: "/set", arguments: []string{"REF", "KEY", "VALUE"}, english: "store a setting", chinese: "保存一项设置", run: (*call).set},
		{name: "/unset", arguments: []string{"REF", "KEY"}, english: "go back to a setting's default", chinese: "恢复一项设置的默认值", run: (*call).unset},
		{
			name: "/follow", arguments: []string{"REF", "[SOURCE]"}, run: (*call).follow,
			english: "update an expert from its origin, or give it one", chinese: "从来源更新专家，或为它指定来源",
		},
		{name: "/detach", arguments: []string{"REF"}, english: "have an expert stop following its origin", chinese: "让专家不再跟随来源", run: (*call).detach},
		{
			name: "/edit", arguments: []string{"REF"}, terminalOnly: true, run: (*call).edit,
			english: "change or create an expert in $EDITOR", chinese: "用 $EDITOR 修改或新建专家",
		},
		{
			name: "/apply", arguments: []string{"REF", "FILE"}, terminalOnly: true, run: (*call).apply,
			english: "preview a patch of your own", chinese: "预览你自己写的补丁",
		},
	}
}

// Commands lists the host commands, each with its slash.
func (r *Router) Commands() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

func (c command) usage() string { return strings.Join(append([]string{c.name}, c.arguments...), " ") }

// commandWord is one slash and one word, so that a message may begin with a path.
var commandWord = regexp.MustCompile(`^/[a-z][a-z-]*$`)

func splitCommand(text string) (word, rest string, ok bool) {
	word, rest = firstWord(text)
	word = strings.ToLower(width.Fold.String(word))
	return word, rest, commandWord.MatchString(word)
}

func firstWord(text string) (word, rest string) {
	text = strings.TrimSpace(text)
	if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
		return text[:end], strings.TrimSpace(text[end:])
	}
	return text, ""
}

// A call is one use of a command.
type call struct {
	voice

	router    *Router
	turn      *hub.Turn
	usage     string
	arguments []string // as many as the command has; one that was left out is empty
	stopped   hub.Stopped
}

// available lists the commands that work in this chat.
func (c *call) available() []command {
	_, atTerminal := c.chat.(Terminal)
	return slices.DeleteFunc(commands(), func(known command) bool { return known.terminalOnly && !atTerminal })
}

func (c *call) parse(word, rest string) (command, error) {
	available := c.available()
	at := slices.IndexFunc(available, func(known command) bool { return known.name == word })
	if at < 0 {
		return command{}, c.invalid("There is no command %s here. Send /help to see which there are.", "这里没有 %s 命令。发送 /help 查看可用命令。", word)
	}
	found := available[at]
	c.usage = found.usage()
	for i, name := range found.arguments {
		var value string
		if i == len(found.arguments)-1 {
			value, rest = rest, ""
		} else {
			value, rest = firstWord(rest)
		}
		if value == "" && !strings.HasPrefix(name, "[") {
			return found, c.misused()
		}
		c.arguments = append(c.arguments, value)
	}
	if rest != "" {
		return found, c.misused()
	}
	return found, nil
}

func (c *call) misused() error { return c.invalid("Write it as: %s", "用法：%s", c.usage) }

func (c *call) invalid(english, chinese string, args ...any) error {
	return refusal.New(refusal.InvalidRequest, "%s", c.Pick(english, chinese, args...))
}

// ref reads the first argument as an expert.
func (c *call) ref() (skills.Ref, error) {
	ref, err := skills.ParseRef(c.arguments[0])
	if err != nil {
		return ref, refusal.New(refusal.InvalidRequest, "%s.", err)
	}
	return ref, nil
}
