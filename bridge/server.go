package bridge

import (
	"strings"

	"amux/runtime/turn"
)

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
			lines = append(lines, l.Pick("The run lacked the MCP server %s: %s.", "这次运行缺少 MCP 服务器 %s：%s。", lack.Name, lack.Reason))
		}
	}
	return strings.Join(lines, "\n")
}
