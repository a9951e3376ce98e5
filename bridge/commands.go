package bridge

// A commandGroup is a section of /help.
type commandGroup struct {
	title    wording
	commands []command
}

// commandGroups lists every host command, in the order of /help. To add one,
// write its run function in a file of its own, and add a row here.
func commandGroups() []commandGroup {
	return []commandGroup{
		{wording{"Talk to an expert", "与专家对话"}, []command{
			{
				name: "/experts", run: runExperts, openTo: anyone,
				help: wording{"list the experts", "列出所有专家"},
			},
			{
				name: useCommand, arguments: []string{"REF", "[MESSAGE]"}, needsExpert: true, run: runUse, openTo: whoeverMayChoose,
				help: wording{"begin a Session with another expert, and ask it the message", "换一位专家，开始新会话；可同时提问"},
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
				name: "/restart", arguments: []string{"[--refresh-profile]"}, run: runRestart, openTo: whoeverMayEnd,
				help: wording{"restart the agent and keep the conversation; the flag loads the latest revision", "重启 Agent 并保留对话；加上参数则载入最新版本"},
			},
			{
				name: stopCommand, run: runStop, openTo: whoeverMayEnd,
				help: wording{"stop the turn and its Tasks, and drop the messages that wait", "停止当前回合及其任务，并清空排队的消息"},
			},
			{
				name: "/help", run: runHelp, openTo: anyone,
				help: wording{"show this list", "显示本列表"},
			},
		}},
		{wording{"Read the library", "查看专家库"}, []command{
			{
				name: "/show", arguments: []string{"REF", "[N] [PATH]"}, run: runShow,
				help: wording{"show an expert, or one of its files; now, or at revision N", "查看专家或它的某个文件，可指定第 N 版"},
			},
			{
				name: "/diff", arguments: []string{"REF", "[N [M]]"}, run: runDiff,
				help: wording{"show what revision N changed (default: the last), or what differs from N to M", "查看第 N 版的改动（默认为最新一版），或第 N 版到第 M 版的差异"},
			},
			{
				name: "/search", arguments: []string{"TEXT"}, run: runSearch,
				help: wording{"find a text in the local experts, in any letter case", "在本地专家中查找一段文字，不区分大小写"},
			},
		}},
		{wording{"Change an expert", "修改专家"}, []command{
			{
				name: "/publish", run: runPublish,
				help: wording{"publish the preview that was last shown", "发布最近一次显示的预览"},
			},
			{
				name: "/discard", run: runDiscard,
				help: wording{"drop that preview", "放弃该预览"},
			},
			{
				name: "/improve", arguments: []string{"REF"}, needsExpert: true, run: runImprove,
				help: wording{"look for an edit that passes more of an expert's saved tests", "寻找能通过更多已保存测试的修改"},
			},
			{
				name: "/edit", arguments: []string{"REF"}, terminalOnly: true, run: runEdit,
				help: wording{"change or create an expert in $EDITOR", "用 $EDITOR 修改或新建专家"},
			},
			{
				name: "/apply", arguments: []string{"REF", "FILE"}, terminalOnly: true, run: runApply,
				help: wording{"preview a patch of your own", "预览你自己写的补丁"},
			},
			{
				name: "/copy", arguments: []string{"REF", "NEW"}, needsExpert: true, run: runCopy,
				help: wording{"preview a copy of an expert, named local/NAME", "预览复制一位专家，新名字写作 local/NAME"},
			},
			{
				name: "/rename", arguments: []string{"REF", "NEW"}, needsExpert: true, run: runRename,
				help: wording{"preview a new name; its settings and history follow it", "预览为专家改名，设置和历史随之保留"},
			},
			{
				name: "/retire", arguments: []string{"REF"}, needsExpert: true, run: runRetire,
				help: wording{"preview removing an expert; /restore brings it back", "预览停用专家，之后可用 /restore 找回"},
			},
		}},
		{wording{"Suggestions and usage", "建议与用量"}, []command{
			{
				name: "/suggest", arguments: []string{"TEXT"}, run: runSuggest, openTo: people,
				help: wording{"tell the owners what was wrong with the last answer", "告诉所有者上一个回答哪里不对"},
			},
			{
				name: voteCommand, arguments: []string{"up-or-down", "[ANSWER]"}, run: runVote, openTo: people,
				help: wording{"rate the last answer, as 👍 and 👎 do", "评价上一个回答，等同于 👍（up）和 👎（down）"},
			},
			{
				name: "/suggestions", run: runSuggestions,
				help: wording{"list the open suggestions", "列出待处理的建议"},
			},
			{
				name: "/take", arguments: []string{"N"}, run: runTake,
				help: wording{"have the agent preview a change for a suggestion", "让 Agent 按某条建议预览修改"},
			},
			{
				name: "/dismiss", arguments: []string{"N", "[REASON]"}, run: runDismiss,
				help: wording{"close a suggestion, and tell its sender", "关闭某条建议，并告知提出者"},
			},
			{
				name: "/usage", arguments: []string{"[DAYS]"}, run: runUsage,
				help: wording{"count each expert's turns, Tasks, tokens and votes", "统计每位专家的回合、任务、token 和评价"},
			},
		}},
		{wording{"Test an expert", "测试专家"}, []command{
			{
				name: "/test", arguments: []string{"[REF]"}, needsExpert: true, run: runTest,
				help: wording{"run the saved tests on the preview against the old version, or on an expert", "用已保存的测试对比预览与旧版本，或测试某位专家"},
			},
			{
				name: "/try", arguments: []string{"MESSAGE"}, run: runTry,
				help: wording{"put one message to the preview's version", "向预览中的版本发一条消息"},
			},
			{
				name: "/case", arguments: []string{"TEXT"}, run: runCase,
				help: wording{"preview saving the last question as a test; TEXT says what a good answer does", "预览将上一个问题存为测试用例，TEXT 写明好的回答应做到什么"},
			},
			{
				name: "/evaluate", run: runEvaluate, means: wording{"Evaluate the change.", "评估一下改动"},
				help: wording{"ask the agent to compare the preview with the old version", "请 Agent 对比预览与旧版本"},
			},
		}},
		{wording{"History", "历史版本"}, []command{
			{
				name: "/history", arguments: []string{"REF", "[N]"}, run: runHistory, openTo: anyone,
				help: wording{"list an expert's revisions, from number N down", "列出专家的历史版本，可从第 N 版往前看"},
			},
			{
				name: "/restore", arguments: []string{"REF", "N-or-REVISION"}, run: runRestore,
				help: wording{"preview going back to an earlier revision", "预览恢复到之前的版本"},
			},
		}},
		{wording{"The team's git server", "团队的 git 服务器"}, []command{
			{
				name: "/pull", arguments: []string{"[BRANCH]"}, run: runPull,
				help: wording{"preview merging what the team has changed", "预览合并团队的改动"},
			},
		}},
		{wording{"Settings", "设置"}, []command{
			{
				name: "/settings", arguments: []string{"REF"}, needsExpert: true, run: runSettings,
				help: wording{"show an expert's settings", "查看专家的设置"},
			},
			{
				name: "/set", arguments: []string{"REF", "KEY", "VALUE"}, needsExpert: true, run: runSet,
				help: wording{"store a setting", "保存一项设置"},
			},
			{
				name: "/unset", arguments: []string{"REF", "KEY"}, needsExpert: true, run: runUnset,
				help: wording{"go back to a setting's default", "恢复一项设置的默认值"},
			},
		}},
		{wording{"Origins", "来源"}, []command{
			{
				name: "/follow", arguments: []string{"REF", "[SOURCE]"}, needsExpert: true, run: runFollow,
				help: wording{"update an expert from its origin, or give it one", "从来源更新专家，或为它指定来源"},
			},
			{
				name: "/detach", arguments: []string{"REF"}, needsExpert: true, run: runDetach,
				help: wording{"have an expert stop following its origin", "让专家不再跟随来源"},
			},
		}},
	}
}

func commands() (all []command) {
	for _, group := range commandGroups() {
		all = append(all, group.commands...)
	}
	return all
}
