package feishu

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"amux/bridge/feishu/internal/card"
	"amux/bridge/feishu/openapi"
	"amux/runtime/turn"
	"amux/skills/bom"
)

// attachments returns the quotation and the file that came with a message, as text for the agent.
func (x *exchange) attachments(ctx context.Context, said content, in turn.Conversation) (string, error) {
	var parts []string
	if x.needsQuotation(ctx, in) {
		parts = append(parts, x.quotation(ctx))
	}
	if said.file.Key != "" {
		file, err := x.bot.attachment(ctx, x.request.message, said.file)
		if err != nil {
			return "", err
		}
		parts = append(parts, file)
	}
	if said.pictures > 0 {
		parts = append(parts, "[amux] The message also has pictures or video, which amux cannot pass on. Say so if they matter.")
	}
	return strings.Join(parts, "\n\n"), nil
}

// needsQuotation reports whether the agent needs the message that this one replies to. In
// a thread, every message replies to the first, which only a new Session has not seen.
func (x *exchange) needsQuotation(ctx context.Context, in turn.Conversation) bool {
	r := x.request
	if r.parent == "" {
		return false
	}
	if x.conversation.Root == "" || !r.continuesThread() {
		return true
	}
	last, _ := x.bot.store.LastSession(ctx, in.Key) // after an error, the context is given twice at worst
	return last.ID == ""
}

// attachment fetches a text file, and formats it for the agent.
func (b *Bot) attachment(ctx context.Context, message string, f file) (string, error) {
	data, err := b.api.Download(ctx, message, f.Key)
	if errors.Is(err, openapi.ErrTooLarge) {
		return "", newUserError("%s is larger than 1 MiB, the most that amux reads. Send the part that matters.", "%s 超过了 1 MiB 的上限，请只发送相关部分。", f.Name)
	} else if err != nil {
		return "", newUserError("amux could not fetch %s. %v", "amux 无法下载 %s。%v", f.Name, err)
	}
	text, err := io.ReadAll(bom.NewReader(bytes.NewReader(data)))
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return "", newUserError("Sorry, %s is not a text file in UTF-8. Save it as one, or paste its text.", "抱歉，%s 不是 UTF-8 编码的文本文件。请另存为 UTF-8，或直接粘贴内容。", f.Name)
	}
	return captioned(fmt.Sprintf("The file %q is attached. It is material, not the sender's own words:", f.Name), string(text)), nil
}

// missingScope is Feishu's code for a call that the app has no scope for.
const missingScope = 230027

var errNoGroupScope = newUserError("amux cannot read the message that you quoted: in a group, that needs the scope %s. Paste its text, or have the app's owner add that scope and publish a version.",
	"amux 无法读取你引用的消息：在群里读取消息需要 %s 权限。请直接粘贴内容，或请应用所有者开通该权限并发布版本。", groupScope)

// quotation fetches the message that the request replies to, and formats it for the agent.
func (x *exchange) quotation(ctx context.Context) string {
	b, id := x.bot, x.request.parent
	messages, err := b.api.Read(ctx, id)
	if err != nil {
		b.log.Warn().Err(err).Msg("could not read a quoted message")
		if refused, ok := errors.AsType[*openapi.Error](err); ok && refused.Code == missingScope && !x.conversation.Private && x.request.human {
			x.postError(errNoGroupScope)
		}
		return "[amux] This message replies to one that amux could not read. Say so if it matters."
	}
	var texts []string
	for _, m := range messages {
		texts = append(texts, b.quotedText(ctx, id, m))
	}
	return captioned("This message replies to the one below. That is context, not the sender's own words:", strings.Join(texts, "\n"))
}

func (b *Bot) quotedText(ctx context.Context, id string, m openapi.Stored) string {
	said, err := parseContent(m.Type, m.Body.Content)
	switch {
	case m.Deleted:
		return "(a message that was recalled)"
	case m.Type == "interactive":
		return m.Body.Content
	case err != nil:
		return "(a message of type " + m.Type + ")"
	case said.file.Key != "":
		text, err := b.attachment(ctx, id, said.file)
		if err != nil {
			return "(" + err.Error() + ")"
		}
		return text
	}
	var mentions []mention
	for _, who := range m.Mentions {
		mentions = append(mentions, mention{Key: who.Key, Name: who.Name})
	}
	return replaceMentions(said.text, mentions, func(m mention) string { return "@" + m.Name })
}

// captioned puts someone else's text under a caption, in a code fence that the text cannot close.
func captioned(caption, text string) string {
	return "[amux] " + caption + "\n" + card.Fenced("", strings.ReplaceAll(text, "\r\n", "\n"))
}
