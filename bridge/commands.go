package bridge

import (
	"context"
	"slices"
	"strings"

	"amux/runtime/hub"
	"amux/runtime/turn"
)

// A commandGroup is a section of /help.
type commandGroup struct {
	title    wording
	commands []command
}

// commandGroups lists every host command, in the order of /help. To add a command, add a row to its group.
func commandGroups() []commandGroup {
	return mainJobFirst([]commandGroup{
		sessionCommands(), readCommands(), changeCommands(), teamCommands(), testCommands(),
		historyCommands(), remoteCommands(), settingsCommands(), originCommands(),
	})
}

// mainJob names the commands that /help begins with.
var mainJob = []string{"/experts", useCommand, "/test", "/publish", "/discard"}

// mainJobFirst moves the commands of the main job out of their groups, into one that comes first.
func mainJobFirst(groups []commandGroup) []commandGroup {
	first := commandGroup{wording{"Start here", "常用命令"}, make([]command, len(mainJob))}
	for i := range groups {
		groups[i].commands = slices.DeleteFunc(groups[i].commands, func(c command) bool {
			at := slices.Index(mainJob, c.name)
			if at >= 0 {
				first.commands[at] = c
			}
			return at >= 0
		})
	}
	return append([]commandGroup{first}, groups...)
}

func commands() (all []command) {
	for _, group := range commandGroups() {
		all = append(all, group.commands...)
	}
	return all
}

// helpIn says what a command does.
func (c command) helpIn(l Language, byCode bool) string {
	if byCode && c.name == "/publish" {
		return codePublishHelp.in(l)
	}
	return c.help.in(l)
}

// Commands lists the host commands, each with its slash.
func (r *Router) Commands() []string {
	var names []string
	for _, c := range commands() {
		names = append(names, c.name)
	}
	return names
}

// CompleteRef returns the values that begin with typed, if the first argument of the named command is a REF.
// If the library cannot be read there are none, and sending the command says why.
func (r *Router) CompleteRef(ctx context.Context, caller turn.Caller, name, typed string) []string {
	takesRef := func(c command) bool {
		return c.name == name && len(c.arguments) > 0 && strings.Trim(c.arguments[0], "[]") == "REF"
	}
	if !slices.ContainsFunc(commands(), takesRef) {
		return nil
	}
	listing, err := r.runtime.Catalog.List(ctx, caller)
	if err != nil {
		return nil
	}
	return listing.Complete(strings.TrimPrefix(name, "/"), typed)
}

// A CommandInfo describes a host command, for a chat's own menu or for the manual.
type CommandInfo struct {
	Group        string // the title of its section of /help
	Name         string // with its slash
	Arguments    string // as /help names them
	Help         string
	OpenTo       Audience
	TerminalOnly bool
}

// Usage is the command's name, followed by its arguments.
func (c CommandInfo) Usage() string { return strings.TrimSpace(c.Name + " " + c.Arguments) }

// Reference describes every host command in English, in the order of /help.
func Reference() []CommandInfo { return describeCommands(English, false) }

// Offered describes the host commands that work away from a terminal.
func (r *Router) Offered(in turn.Conversation) []CommandInfo {
	return slices.DeleteFunc(describeCommands(r.language, in.ConfirmsByCode), func(c CommandInfo) bool { return c.TerminalOnly })
}

func describeCommands(l Language, byCode bool) (all []CommandInfo) {
	for _, group := range commandGroups() {
		for _, c := range group.commands {
			all = append(all, CommandInfo{
				Group: group.title.in(l), Name: c.name, Arguments: strings.Join(c.arguments, " "),
				Help: c.helpIn(l, byCode), OpenTo: c.openTo, TerminalOnly: c.terminalOnly,
			})
		}
	}
	return all
}

// An Audience is who may use a command besides owners. It only keeps /help from
// listing a command that would refuse its reader: the runtime checks each use.
type Audience int

const (
	ownersOnly Audience = iota
	anyone
	people
	whoeverMayEnd
	whoeverMayChoose
)

// String says in English who may use a command.
func (a Audience) String() string {
	return [...]string{
		ownersOnly:       "owners",
		anyone:           "anyone",
		people:           "anyone but a bot",
		whoeverMayEnd:    "whoever may end the Session",
		whoeverMayChoose: "whoever may choose the expert",
	}[a]
}

// includes reports whether the sender of t is an owner, or in the audience.
func (a Audience) includes(t *hub.Turn) bool {
	caller := t.Caller()
	if caller.IsOwner() {
		return true
	}
	switch a {
	case anyone:
		return true
	case people:
		return caller.Sender.Role != turn.Bot
	case whoeverMayEnd:
		return t.MayEnd() == nil
	case whoeverMayChoose:
		set := caller.Conversation.MemberExperts
		return set != nil && (set.All || len(set.Listed) > 0) && t.MayChoose() == nil
	default:
		return false
	}
}

func runHelp(ctx context.Context, c *call) error {
	lines := []string{c.Pick(
		"Say what should differ about an expert. amux shows the real diff, and publishes only when you then say \"publish\".",
		"直接说出想让专家有什么改变。amux 会显示真实的 diff，等你回复“确认发布”后才会发布。")}
	if !c.turn.Caller().IsOwner() {
		lines[0] = c.Pick("Write a message to ask the expert. These are the commands that you can use here.",
			"直接发消息即可向专家提问。以下是你在这里可以使用的命令。")
	} else if c.byCode {
		lines[0] = codeIntroduction.in(c.Language)
	}
	for _, group := range commandGroups() {
		var rows []string
		for _, cmd := range group.commands {
			if c.supports(cmd) && cmd.openTo.includes(c.turn) {
				rows = append(rows, "  "+cmd.usage()+": "+cmd.helpIn(c.Language, c.byCode))
			}
		}
		if len(rows) > 0 {
			lines = append(append(lines, "", group.title.in(c.Language)), rows...)
		}
	}
	return c.notice(ctx, strings.Join(lines, "\n"))
}
