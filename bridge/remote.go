package bridge

import (
	"context"
	"strings"
	"time"

	"amux/gitops"
	"amux/runtime/approval"
	"amux/runtime/change"
	"amux/runtime/turn"
)

func runPull(ctx context.Context, c *call) error {
	var moved gitops.Revision
	err := c.turn.AsOwner(ctx, func(ctx context.Context, owner *approval.Call) (err error) {
		moved, err = c.router.runtime.Remote.Pull(ctx, owner, c.arguments[0], change.RemoteOptions{})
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

func pullText(l Language, p turn.Pulled) string {
	if p.Commits == 1 {
		return l.Pick("pull 1 commit from %s", "从 %s 拉取 1 个提交", p.From)
	}
	return l.Pick("pull %d commits from %s", "从 %[2]s 拉取 %[1]d 个提交", p.Commits, p.From)
}

// authorLines name the authors of a pull, and are none for any other preview.
func authorLines(l Language, p turn.Pulled) []string {
	const named = 50
	if len(p.Authors) == 0 {
		return nil
	}
	line := l.Pick("Authors, as the commits name them: %s", "提交中所写的作者：%s", strings.Join(p.Authors[:min(named, len(p.Authors))], ", "))
	if more := len(p.Authors) - named; more > 0 {
		line += l.Pick(" and %d more", "，另有 %d 位", more)
	}
	return []string{line}
}
