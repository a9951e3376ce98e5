package bridge

import "amux/runtime/turn"

// KeptWorkspace says where the files of a Session or a run that has ended are.
func (l Language) KeptWorkspace(kept turn.KeptWorkspace) string {
	text := l.Pick("The files that the expert wrote are kept in %s.", "专家写下的文件保留在 %s。", kept.Path)
	if kept.Unchecked {
		text = l.Pick("The worker %s did not answer. Any files that the expert wrote there are kept in %s, under its home.",
			"Worker %s 没有响应。专家在那里写下的文件（如有）保留在其主目录下的 %s。", kept.Worker, kept.Path)
	} else if kept.Worker != "" {
		text = l.Pick("The files that the expert wrote are kept on the worker %s, in %s.", "专家写下的文件保留在 Worker %s 的 %s。", kept.Worker, kept.Path)
	}
	return text + l.Pick(" They stay until session_retention or an owner's clean-up removes them.", "它们会一直保留，直到 session_retention 到期或所有者清理。")
}
