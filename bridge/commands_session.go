package bridge

import (
	"context"
	"strings"

	"amux/runtime/experts"
	"amux/runtime/hub"
	"amux/runtime/turn"
	"amux/skills"
)

func sessionCommands() commandGroup {
	return commandGroup{wording{"Talk to an expert", "与专家对话"}, []command{
		{
			name: "/experts", run: runExperts, openTo: anyone,
			help: wording{"list the experts", "列出所有专家"},
		},
		{
			name: useCommand, arguments: []string{"REF", "[MESSAGE]"}, needsExpert: true, run: onExpert(runUse),
			openTo: whoeverMayChoose,
			help:   wording{"begin a Session with another expert, and ask it the message", "换一位专家，开始新会话；可同时提问"},
		},
		{
			name: "/new", run: runNew, openTo: whoeverMayEnd,
			help: wording{"begin a new Session with the same expert", "与当前专家开始新会话"},
		},
		{
			name: "/status", run: runStatus, openTo: anyone,
			help: wording{"say which expert, revision and model this Session runs", "查看本会话的专家、版本和模型"},
		},
		{
			name: "/attach", arguments: []string{"FILE"}, terminalOnly: true, run: runAttach,
			help: wording{"send a file with your next message", "随下一条消息发送一个文件"},
		},
		{
			name: "/restart", arguments: []string{"[--refresh-profile]"}, run: runRestart, openTo: whoeverMayEnd,
			help: wording{
				"restart the agent and keep the conversation; the flag loads the latest revision",
				"重启 Agent 并保留对话；加上参数则载入最新版本",
			},
		},
		{
			name: stopCommand, run: runStop, openTo: whoeverMayEnd,
			help: wording{"stop the turn and its Tasks, and drop the messages that wait", "停止当前回合及其任务，并清空排队的消息"},
		},
		{
			name: "/help", run: runHelp, openTo: anyone,
			help: wording{"show this list", "显示本列表"},
		},
	}}
}

func runExperts(ctx context.Context, c *call) error {
	all, err := c.router.runtime.Catalog.Experts(ctx, c.turn.Caller())
	if err != nil {
		return err
	}
	listed := experts.ForPeople(all)
	var lines []string
	caller, usable := c.turn.Caller(), map[skills.Ref]bool{}
	for _, expert := range listed {
		line := expert.Ref.String() + ": " + Summary(expert)
		if caller.MayPick(expert.Ref) {
			usable[expert.Ref] = true
			if !caller.IsOwner() {
				line = "* " + line
			}
		}
		lines = append(lines, line)
	}
	advice := c.Pick("Only an owner may choose among them here.", "在这里只有所有者可以选择专家。")
	switch {
	case caller.IsOwner():
		advice = c.Pick("/use NAME begins a Session with one.", "发送 /use NAME 与其中一位开始会话。")
	case len(usable) > 0 && c.turn.MayChoose() != nil:
		advice = c.Pick("In a conversation that you begin, you can choose one that is marked *.",
			"在你自己发起的对话中，可以选择标有 * 的专家。")
	case len(usable) > 0:
		advice = c.Pick("/use NAME begins a Session with one that is marked *.", "发送 /use NAME 与标有 * 的专家开始会话。")
	}
	lines = append(lines, "", advice)
	_, err = c.show(ctx, Event{Text: strings.Join(lines, "\n"), Post: ExpertList{listed, usable}})
	return err
}

// Summary is an expert's description, cut to one line of a list.
func Summary(expert experts.Expert) string { return Brief(expert.Description) }

func runStatus(ctx context.Context, c *call) error {
	status := c.turn.Status(ctx)
	lines := []string{c.Pick("Expert: %s at revision %s", "专家：%s，版本 %s", status.Expert, status.Revision.Short())}
	if status.Unavailable == nil {
		lines = append(lines, c.Pick("Agent: %s, model %s, permission %s",
			"Agent：%s，模型 %s，权限 %s", status.Agent, modelName(c.Language, status.Model), status.Permission))
	}
	if status.Worker != "" {
		lines = append(lines, c.Pick("Worker: %s", "Worker：%s", status.Worker))
	}
	lines = append(lines, c.remoteLines(ctx)...)
	return c.notice(ctx, strings.Join(append(lines, statusWarnings(c.Language, status)...), "\n"))
}

func greeting(l Language, status hub.Status) string {
	first := l.Pick("New Session with %s at revision %s. /help lists the commands.",
		"已与 %s（版本 %s）开始新会话。发送 /help 查看命令。",
		status.Expert, status.Revision.Short())
	if status.Resumed {
		first = l.Pick("Resumed your Session with %s at revision %s. /new begins another, and /help lists the commands.",
			"已恢复与 %s（版本 %s）的会话。发送 /new 开始新会话，/help 查看命令。", status.Expert, status.Revision.Short())
	}
	return strings.Join(append([]string{first}, statusWarnings(l, status)...), "\n")
}

// statusWarnings words the parts of a Status that the user may need to act on.
func statusWarnings(l Language, status hub.Status) (lines []string) {
	if status.Outdated {
		lines = append(lines, notices[turn.NewerRevision].in(l))
	}
	if awaiting := !status.Awaiting.IsZero() || status.AwaitingPull; awaiting && status.ByCode {
		lines = append(lines, awaitsCodeText(l, l.Target(status.Awaiting)))
	} else if awaiting {
		lines = append(lines, l.Pick("A preview of %s awaits an answer: \"publish\" or /discard.",
			"%s 有一份预览等待处理：“确认发布”或 /discard。", l.Target(status.Awaiting)))
	}
	for _, problem := range []error{status.Library, status.Unavailable} {
		if problem != nil {
			lines = append(lines, l.Explain(problem))
		}
	}
	return lines
}

func runUse(ctx context.Context, c *call, ref skills.Ref) error {
	if err := c.turn.Use(ctx, ref); err != nil {
		return err
	}
	message := c.arguments[1]
	c.Language = c.router.LanguageOf(c.turn.Caller().Sender, message)
	status := c.turn.Status(ctx)
	if message == "" {
		return c.notice(ctx, greeting(c.Language, status))
	}
	status.Unavailable = nil // asking reports that
	if err := c.notice(ctx, greeting(c.Language, status)); err != nil {
		return err
	}
	c.answer = c.turn.Caller().Turn
	return c.turn.Ask(ctx, message)
}

func runNew(ctx context.Context, c *call) error {
	if err := c.turn.New(ctx); err != nil {
		return err
	}
	return c.notice(ctx, greeting(c.Language, c.turn.Status(ctx)))
}

func runRestart(ctx context.Context, c *call) error {
	flag := c.arguments[0]
	if flag != "" && flag != "--refresh-profile" {
		return c.usageError()
	}
	if err := c.turn.Restart(ctx, flag != ""); err != nil {
		return err
	}
	status := c.turn.Status(ctx)
	return c.notice(ctx, c.Pick("Restarted. The conversation goes on with %s at revision %s.",
		"已重启，对话继续使用 %s（版本 %s）。",
		status.Expert, status.Revision.Short()))
}

func runStop(ctx context.Context, c *call) error {
	if c.stopped.Turns > 0 {
		return nil // each stopped turn has posted its own notice
	} else if c.stopped.Tasks > 0 {
		return c.notice(ctx, c.Pick("Stopped the Tasks that were still running.", "已停止仍在运行的任务。"))
	}
	if err := c.turn.MayEnd(); err != nil {
		return err
	}
	return c.notice(ctx, c.Pick("Nothing was running.", "当前没有正在进行的回合。"))
}
