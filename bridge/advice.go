package bridge

import "amux/runtime/turn"

// These say who besides owners may use a command, so that nobody is pointed to one that refuses them.
// They guard nothing: the runtime does that.

func anyone(*call) bool { return true }

func people(c *call) bool { return c.turn.Caller().Sender.Role != turn.Bot }

func whoeverMayEnd(c *call) bool { return c.turn.MayEnd() == nil }

func whoeverMayChoose(c *call) bool {
	set := c.turn.Caller().Conversation.MemberExperts
	return set != nil && (set.All || len(set.Listed) > 0) && c.turn.MayChoose() == nil
}

// mayUse reports whether a command is of use to the sender.
func (c *call) mayUse(cmd command) bool {
	return c.turn.Caller().IsOwner() || cmd.openTo != nil && cmd.openTo(c)
}

// withoutCommands words a post for a reader who may neither restart nor replace the Session.
// It is empty if the usual words will do.
func withoutCommands(l Language, p turn.Post) string {
	if problem, ok := p.(turn.ServerProblem); ok && problem.Failure != "" {
		return l.Pick("The expert goes without the MCP server %s: %s.", "专家无法使用 MCP 服务器 %s：%s。", problem.Server, problem.Failure)
	} else if notice, ok := p.(turn.Notice); ok && notice == turn.Forgot {
		return l.Pick("The conversation no longer fits the model's context, so the model did not get its earliest messages. Repeat what still matters.",
			"对话已超出模型的上下文，模型没有收到最早的几条消息。请重述仍然重要的内容。")
	}
	return ""
}
