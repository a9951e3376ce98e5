package bridge

import "amux/runtime/turn"

// These take the place of the usual hints in a conversation that confirms by code.
var (
	codeNotices = map[turn.Notice]wording{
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

// helpIn says what a command does.
func (c command) helpIn(l Language, byCode bool) string {
	if byCode && c.name == "/publish" {
		return codePublishHelp.in(l)
	}
	return c.help.in(l)
}
