package bridge

import (
	"strings"

	"amux/runtime/turn"
)

// notices holds the wording of every turn.Notice. The linter checks that none is missing.
var notices = map[turn.Notice]wording{
	turn.Stopped: {"Stopped.", "已停止。"},
	turn.Waiting: {
		"Every agent is busy. Please wait: your message runs as soon as one is free.",
		"所有 Agent 都在忙，请稍候，一有空闲就会处理你的消息。",
	},
	turn.NewerRevision: {
		"This Session's expert has a newer revision. /restart --refresh-profile loads it and keeps the conversation.",
		"本会话的专家已有新版本。发送 /restart --refresh-profile 可载入新版本并保留对话。",
	},
	turn.Refreshed: {
		"This expert has been updated since you last spoke. The conversation goes on with its new revision.",
		"自上次对话以来，该专家已更新。对话将使用新版本继续。",
	},
	turn.ExpertWithdrawn: {
		"The expert that you were talking to is no longer offered here, so a new Session has begun with this chat's default expert. /status names it.",
		"你之前对话的专家已不再提供，因此已与本聊天的默认专家开始新会话。发送 /status 可查看是哪一位。",
	},
	turn.VersionWithdrawn: {
		"The version of the expert that you were talking to has been taken back, so a new Session has begun with the published one.",
		"你之前对话的专家版本已被撤回，因此已使用当前发布的版本开始新会话。",
	},
	turn.ExpertRetired: {
		"This Session's expert has been retired. It still answers you, read-only and without scripts, secrets, servers or delegates.",
		"本会话的专家已停用。它仍会回答你，但只有只读权限，且不能使用脚本、密钥、MCP 服务器和受托专家。",
	},
	turn.LastKnownGood: {
		"The library's main branch fails the Contract, so amux serves the last-known-good revision and refuses changes. /status says why.",
		"专家库的 main 分支未通过校验，amux 正在使用最后一个可用版本，并暂停修改。发送 /status 查看原因。",
	},
	turn.ConversationLost: {
		"The agent could not resume the earlier conversation, so it starts afresh.",
		"Agent 无法恢复之前的对话，将重新开始。",
	},
	turn.ToolsUnreachable: {
		"The agent has not connected to amux's tools, so it cannot read or change experts. Try /restart, or run amux doctor.",
		"Agent 没有连接到 amux 的工具，因此无法读取或修改专家。可尝试 /restart，或运行 amux doctor。",
	},
	turn.SayPublish: {
		"Nothing was published, because that message does not confirm the latest preview. To publish it, say just \"publish\", or send /publish.",
		"没有发布：这条消息不是对最新预览的确认。如需发布，请单独回复“确认发布”，或发送 /publish。",
	},
	turn.NothingPublished: {
		"Nothing was published. /publish publishes the preview that was last shown.",
		"没有发布任何内容。发送 /publish 可发布最近一次显示的预览。",
	},
	turn.NothingChanged: {
		"The last change that the agent tried was refused, so nothing was changed by it. Ask again, or ask what went wrong.",
		"Agent 最后一次尝试的修改被拒绝，因此它没有带来任何改动。请重新提出，或询问原因。",
	},
	turn.NothingWaiting: {
		"Nothing was published, because no preview is waiting. Ask for a change first.",
		"没有发布：当前没有等待确认的预览。请先提出修改。",
	},
	turn.PreviewedAfresh: {
		"Nothing was published: that preview had expired. Here it is afresh, to confirm again.",
		"没有发布：该预览已过期。以下是重新生成的预览，请再次确认。",
	},
	turn.PreviewNotShown: {
		"The preview could not be shown whole, so it cannot be published.",
		"预览未能完整送达，因此不能发布。",
	},
	turn.Forgot: {
		"The conversation no longer fits the model's context, so the model did not get its earliest messages. Repeat what still matters, or send /new.",
		"对话已超出模型的上下文，模型没有收到最早的几条消息。请重述仍然重要的内容，或发送 /new。",
	},
	turn.Clipped: {
		"That message is too long for the model, which got only a part of it. Send it in pieces, or put it in a file in the workspace.",
		"这条消息对模型来说太长，模型只收到了其中一部分。请分段发送，或将其放入工作区的文件中。",
	},
	turn.NothingForSuggestion: {
		"No change was previewed, so the suggestion stays open. You can /take it again, or /dismiss it.",
		"没有生成修改的预览，这条建议仍待处理。可以再次 /take，或用 /dismiss 关闭。",
	},
	turn.UnreadablePicture: {
		"A picture was left out: it could not be fetched, or it is not a PNG, JPEG, GIF or WebP. Send it again as one of those.",
		"有一张图片未被使用：无法获取，或者不是 PNG、JPEG、GIF、WebP 格式。请用这些格式重新发送。",
	},
	turn.TooManyPictures: {
		"The pictures were left out: a message may have 5, of 5 MiB in all. Send fewer or smaller ones.",
		"图片未被使用：每条消息最多 5 张，合计不超过 5 MiB。请减少数量或压缩后再发送。",
	},
	turn.PicturesNotTaken: {
		"This expert's agent or model did not take the pictures, so it answers without them. Describe them in words.",
		"该专家的 Agent 或模型没有接受图片，因此回答时没有看到图片。请改用文字描述。",
	},
	turn.PicturesNotUsed: {
		"The pictures were not used, as this message did not go to the expert.", "这条消息没有交给专家，因此图片未被使用。",
	},
	turn.OwnersCanRead: {
		"The owners can read this conversation from the next message on: who asked, each question and answer, and the votes.",
		"从下一条消息起，所有者可以查看这段对话：提问者、每次的提问和回答，以及评价。",
	},
	turn.EmptyReply: {"The agent ended its turn without a reply.", "Agent 结束了回合，但没有回复。"},
}

// withoutCommands words a post for a reader who may neither restart nor replace the Session.
// It is empty if the usual words will do.
func withoutCommands(l Language, p turn.Post) string {
	if problem, ok := p.(turn.ServerProblem); ok && problem.Failure != "" {
		return l.Pick("The expert goes without the MCP server %s: %s.",
			"专家无法使用 MCP 服务器 %s：%s。", problem.Server, problem.Failure)
	} else if notice, ok := p.(turn.Notice); ok && notice == turn.Forgot {
		return l.Pick("The conversation no longer fits the model's context, so the model did not get its earliest messages. Repeat what still matters.",
			"对话已超出模型的上下文，模型没有收到最早的几条消息。请重述仍然重要的内容。")
	}
	return ""
}

// These take the place of the usual hints in a conversation that confirms by code.
var (
	codeNotices = map[turn.Notice]wording{ //nolint:exhaustive // the others are worded the same everywhere
		turn.SayPublish:       nothingWithoutCode,
		turn.NothingPublished: nothingWithoutCode,
	}
	nothingWithoutCode = wording{
		"Nothing was published. Here, send \"publish\" followed by the code that is under the latest preview.",
		"没有发布。在这里请回复 publish，并在后面加上最新预览下方的确认码。",
	}
	codeIntroduction = wording{
		"Say what should differ about an expert. amux shows the real diff and a code, and publishes only when you then send \"publish\" followed by that code.",
		"直接说出想让专家有什么改变。amux 会显示真实的 diff 和一个确认码，等你回复 publish 加上该确认码后才会发布。",
	}
	codePublishHelp = wording{
		"does nothing here: send \"publish\" followed by the code that is under the preview",
		"在这里无效：请回复 publish，并加上预览下方的确认码",
	}
)

func awaitsCodeText(l Language, target string) string {
	return l.Pick("A preview of %s awaits an answer: \"publish\" followed by its code, or /discard. A code ends with the amux that showed it; after that, ask for the change again.",
		"%s 有一份预览等待处理：回复 publish 加上它的确认码，或发送 /discard。amux 重启后确认码即失效，届时请重新提出修改。", target)
}

func serverProblemText(l Language, p turn.ServerProblem) string {
	if p.Failure != "" {
		return l.Pick("The expert goes without the MCP server %s: %s. /restart tries it again.",
			"专家无法使用 MCP 服务器 %s：%s。发送 /restart 可重试。", p.Server, p.Failure)
	}
	const named = 5
	tools := strings.Join(p.LeftOut[:min(named, len(p.LeftOut))], ", ")
	if more := len(p.LeftOut) - named; more > 0 {
		tools += l.Pick(", and %d more", "，另有 %d 个", more)
	}
	return l.Pick("These tools of the MCP server %s are left out: %s.", "MCP 服务器 %s 的以下工具未被提供：%s。", p.Server, tools)
}

// Lacks says what a run went without.
func (l Language) Lacks(lacks turn.Lacks) string {
	var lines []string
	for _, lack := range lacks {
		if lack.Kind == turn.LackedSecret {
			lines = append(lines, l.Pick("The run lacked the secret %s: %s.", "这次运行缺少密钥 %s：%s。", lack.Name, lack.Reason))
		} else {
			lines = append(lines, l.Pick("The run lacked the MCP server %s: %s.",
				"这次运行缺少 MCP 服务器 %s：%s。", lack.Name, lack.Reason))
		}
	}
	return strings.Join(lines, "\n")
}

// KeptWorkspace says where the files of a Session or a run that has ended are.
func (l Language) KeptWorkspace(kept turn.KeptWorkspace) string {
	text := l.Pick("The files that the expert wrote are kept in %s.", "专家写下的文件保留在 %s。", kept.Path)
	if kept.Unchecked {
		text = l.Pick("The worker %s did not answer. Any files that the expert wrote there are kept in %s, under its home.",
			"Worker %s 没有响应。专家在那里写下的文件（如有）保留在其主目录下的 %s。", kept.Worker, kept.Path)
	} else if kept.Worker != "" {
		text = l.Pick("The files that the expert wrote are kept on the worker %s, in %s.",
			"专家写下的文件保留在 Worker %s 的 %s。", kept.Worker, kept.Path)
	}
	return text + l.Pick(" They stay until session_retention or an owner's clean-up removes them.",
		"它们会一直保留，直到 session_retention 到期或所有者清理。")
}
