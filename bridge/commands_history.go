package bridge

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"amux/gitops"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/experts"
	"amux/runtime/turn"
	"amux/skills"
)

func historyCommands() commandGroup {
	return commandGroup{wording{"History", "历史版本"}, []command{
		{
			name: "/history", arguments: []string{"REF", "[N]"}, run: runHistory, openTo: anyone,
			help: wording{
				"list the revisions of an expert or skills/NAME, from number N down",
				"列出专家或 skills/NAME 的历史版本，可从第 N 版往前看",
			},
		},
		{
			name: "/restore", arguments: []string{"REF", "N-or-REVISION"}, run: runRestore,
			help: wording{"preview going back to an earlier revision", "预览恢复到之前的版本"},
		},
	}}
}

func remoteCommands() commandGroup {
	return commandGroup{wording{"The team's git server", "团队的 git 服务器"}, []command{
		{
			name: "/pull", arguments: []string{"[BRANCH]", preferArgument}, run: runPull,
			help: wording{"preview merging what the team has changed", "预览合并团队的改动"},
		},
	}}
}

func originCommands() commandGroup {
	return commandGroup{wording{"Origins", "来源"}, []command{
		{
			name: "/upstream", arguments: []string{"[NAME]", preferArgument}, run: runUpstream,
			help: wording{
				"list what is behind its source, or preview merging the source's changes with yours",
				"列出落后于来源的内容，或预览将来源的更新与你的修改合并",
			},
		},
		{
			name: "/follow", arguments: []string{"REF", "[SOURCE]"}, needsExpert: true, run: previewsWith(follow),
			help: wording{"update an expert from its origin, or give it one", "从来源更新专家，或为它指定来源"},
		},
		{
			name: "/detach", arguments: []string{"REF"}, needsExpert: true, run: previews(change.Detach),
			help: wording{"have an expert stop following its origin", "让专家不再跟随来源"},
		},
	}}
}

// follow takes its source as a shell would take a path.
func follow(ref skills.Ref, source string) change.Writer {
	return change.Follow(ref, typedPath(source))
}

// historyPage is how many revisions /history shows at once.
const historyPage = 20

func runRestore(ctx context.Context, c *call) error {
	item, err := c.item(ctx, true)
	if err != nil {
		return err
	} else if item.Skill != "" {
		return c.invalid("A Skill is restored with an expert that uses it. Send /skills to find one, then its /history.",
			"Skill 随使用它的专家一起恢复。请发送 /skills 找到这样的专家，再查看它的 /history。")
	}
	return c.turn.Preview(ctx, change.Restore(item.Expert, c.arguments[1]))
}

func runHistory(ctx context.Context, c *call) error {
	item, err := c.item(ctx, true)
	if err != nil {
		return err
	}
	history, err := c.router.runtime.Catalog.History(ctx, c.turn.Caller(), item)
	if err != nil {
		return err
	}
	newest := history.Total
	if from := c.arguments[1]; from != "" {
		if newest, err = strconv.Atoi(from); err != nil || newest < 1 || newest > history.Total {
			return c.invalid("The revisions of %s are numbered from 1 to %d. Give one of those.",
				"%s 的版本编号为 1 到 %d，请从中选择。", item, history.Total)
		}
	}
	history.Versions = history.Versions[history.Total-newest:][:min(newest, historyPage)]

	var lines []string
	for _, version := range history.Versions {
		lines = append(lines, c.Version(version))
	}
	lines = append(lines, "")
	if history.MayRestore {
		lines = append(lines, c.Pick("/restore %s N previews going back to revision N, as a new commit.",
			"发送 /restore %s N 可预览恢复到第 N 版，恢复会生成新的提交。", item))
	}
	if older := newest - historyPage; older > 0 {
		lines = append(lines, c.Pick("/history %s %d shows older ones.", "发送 /history %s %d 查看更早的版本。", item, older))
	}
	_, err = c.show(ctx, Event{Text: strings.TrimSpace(strings.Join(lines, "\n")), Post: history})
	return err
}

// Version words one entry of a history as one line.
func (l Language) Version(v experts.Version) string {
	line := fmt.Sprintf("%d. %s %s %s", v.Number, v.Revision.Short(), v.Time.Local().Format(time.DateTime), v.Subject)
	if v.Reason != "" {
		line += l.Pick(" (%q)", "（%q）", v.Reason) // quoted, so that it cannot pass for what follows
	}
	if v.Operation == turn.Pull && v.ApprovedBy != "" {
		line += l.Pick("; pulled by %s", "；拉取人 %s", v.ApprovedBy)
	} else if v.ApprovedBy != "" {
		line += l.Pick("; approved by %s", "；批准人 %s", v.ApprovedBy)
	}
	if v.Evaluation == turn.CandidateLeadCouldBeChance || v.Evaluation == turn.BaselineLeadCouldBeChance {
		line += l.Pick("; evaluated: %s", "；评估：%s", l.Verdict(v.Evaluation))
	} else if v.Evaluation != "" {
		line += l.Pick("; evaluated: %s", "；评估：%s", v.Evaluation)
	}
	return line
}

func runPull(ctx context.Context, c *call) error {
	prefer, err := c.cutPreference()
	if err != nil {
		return err
	}
	var moved gitops.Revision
	err = c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) (err error) {
		moved, err = c.router.runtime.Remote.Pull(ctx, owner, c.arguments[0], change.RemoteOptions{Prefer: prefer})
		return err
	})
	if err != nil || moved == "" {
		return err
	}
	return c.notice(ctx, c.Pick("The remote's new commits change no file, so the library has moved to revision %s.",
		"远程仓库的新提交没有改动任何文件，专家库已前进到版本 %s。", moved.Short()))
}

// remoteLines are what /status says of the remote. They are for an owner only.
func (c *call) remoteLines(ctx context.Context) []string {
	const patience = 3 * time.Second
	status, err := c.router.runtime.Remote.Status(ctx, c.turn.Caller(), patience)
	if err != nil { // there is no remote, or this is no owner
		return nil
	}
	lines := []string{c.Pick("Remote: %s", "远程仓库：%s", c.RemoteStatus(status))}
	if status.Problem != nil {
		return append(lines, c.Explain(status.Problem))
	} else if status.Behind > 0 {
		return append(lines, c.Pick("Send /pull to see what the team has changed.", "发送 /pull 查看团队的改动。"))
	}
	return lines
}

// RemoteStatus words how far the library is from its remote, as one line.
func (l Language) RemoteStatus(s change.RemoteStatus) string {
	return l.Pick("%s; the library is %d ahead and %d behind", "%s；专家库领先 %d 个提交，落后 %d 个", s.Remote, s.Ahead, s.Behind)
}
